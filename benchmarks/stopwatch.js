// Run in each page of the dashboard benchmark. Times are in seconds.
window.stopwatch = (() => {
    const drawing = () => {
        const chart = document.querySelector("[data-stale=false] .js-plotly-plot .cartesianlayer");
        if (!chart?.checkVisibility({ visibilityProperty: true })) return "";
        const marks = [...chart.querySelectorAll(".trace path, .trace text")].slice(0, 40);
        return marks.map(mark => mark.getAttribute("d") || mark.textContent).join();
    };
    const frame = () => new Promise(requestAnimationFrame);
    const painted = () => scheduler.postTask(() => {}, { priority: "user-blocking" });

    // From `start` until a frame is painted in which the first chart is not what it was `before`.
    const untilChartChanges = async (start, before) => {
        do await frame(); while ([before, ""].includes(drawing()));
        await painted();
        return (performance.now() - start) / 1000;
    };

    return {
        took: untilChartChanges(0, ""),
        async whenIdle() {
            while (!document.querySelector("[data-test-script-state=notRunning]")) await frame();
        },
        startOn(kind) {
            const before = drawing();
            this.took = new Promise(done => addEventListener(kind, done, { once: true, capture: true }))
                .then(event => untilChartChanges(event.timeStamp, before));
        },
        centreOf(selector, text) {
            const all = [...document.querySelectorAll(selector)];
            const shown = all.find(each => each.innerText.trim() === text && each.offsetWidth);
            const box = shown.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        },
    };
})();
