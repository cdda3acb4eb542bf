for (const graph of document.querySelectorAll(".flame")) {
  const [search, canvas, details] = graph.children;
  const chart = flamegraph()
    .width(canvas.clientWidth)
    .cellHeight(20)
    .inverted(true)
    .transitionDuration(0)
    .setDetailsElement(details)
    .setLabelHandler((node) => `${node.data.size}: ${node.data.name}`)
    .setColorMapper((node) => (node.highlight ? "#f2a3e0" : node.data.is_own ? "#f5c164" : "#b9d3ee"))
    .setSearchMatch((node, term) => term && node.data.name.toLowerCase().includes(term.toLowerCase()))
    .setSearchHandler((_, sum, total) => {
      details.textContent = search.value && `${((100 * sum) / total).toFixed(1)} % matches`;
    });
  d3.select(canvas).datum(JSON.parse(graph.dataset.graph)).call(chart);
  // The frames would otherwise grow from nothing, and be missing from a print.
  for (const frame of canvas.querySelectorAll("g")) {
    frame.firstChild.setAttribute("width", frame.getAttribute("width"));
  }
  search.oninput = () => chart.search(search.value);
}
