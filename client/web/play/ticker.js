// A worker. Browsers slow a hidden page's timers to a crawl, but not a worker's, so this keeps the
// client stepping there, and between slow frames. It waits to be asked, so ticks never pile up.
addEventListener("message", ({ data: delayMs }) => setTimeout(() => postMessage(null), delayMs));
