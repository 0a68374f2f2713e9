// What Streamlit has no setting for. Its elements come and go, so this listens on the window.
if (!window.specviz) {
    window.specviz = true;

    // Streamlit adds a second history entry when it writes a page's controls into the address.
    const push = history.pushState.bind(history);
    history.pushState = (state, title, address) =>
        new URL(address, location).pathname === location.pathname
            ? history.replaceState(state, title, address)
            : push(state, title, address);

    // A swipe over a chart scrolls the page. Plotly would zoom instead.
    addEventListener("touchstart", event => {
        if (event.target.closest(".draglayer")) event.stopPropagation();
    }, true);

    // The next step of the lesson starts at its top.
    addEventListener("click", event => {
        if (event.target.closest(".st-key-turn button")) event.target.closest(".stMain").scrollTo(0, 0);
    }, true);
}
