import torch

TINY = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 16,
}


def randomized(network):
    """A new network's norms and biases are constants, and would hide that one was left out."""
    with torch.no_grad():
        for each in network.state_dict().values():
            if each.is_floating_point():
                each += 0.05 * torch.randn_like(each)
    return network.eval()
