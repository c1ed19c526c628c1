// Each widget's script defines `function mount(root, data)`. This starts it on its own element.
for (const root of document.querySelectorAll(`.glassgauge [data-widget="${name}"]:not([data-mounted])`)) {
  root.dataset.mounted = "";
  mount(root, JSON.parse(root.dataset.values));
}
