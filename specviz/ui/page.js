// What Streamlit has no setting for. Its elements come and go, so this listens on the window.
if (!window.specviz) {
    window.specviz = true;

    // One history entry a page, with that page's controls. Streamlit would add further entries,
    // and takes the controls out of the address just before it leaves.
    let clickedAt = location.href;
    addEventListener("click", () => { clickedAt = location.href; }, true);
    const push = history.pushState.bind(history);
    const isHere = address => new URL(address, location).pathname === location.pathname;
    history.pushState = (state, title, address) => {
        if (isHere(address)) return history.replaceState(state, title, address);
        if (isHere(clickedAt)) history.replaceState(state, title, clickedAt);
        push(state, title, address);
    };

    // A swipe over a chart scrolls the page. Plotly would zoom instead.
    addEventListener("touchstart", event => {
        if (event.target.closest(".draglayer")) event.stopPropagation();
    }, true);

    // Plotly ends an animation that is paused or scrubbed by rejecting a promise without a reason.
    addEventListener("unhandledrejection", event => {
        if (event.reason === undefined && document.querySelector(".updatemenu-button")) event.preventDefault();
    });

    // The next step of the lesson starts at its top.
    addEventListener("click", event => {
        if (event.target.closest(".st-key-turn button")) event.target.closest(".stMain").scrollTo(0, 0);
    }, true);
}
