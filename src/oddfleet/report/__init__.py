"""Reports: a result becomes plain summary data, and then one offline page.

To add a report, write `templates/NAME.html`::

    {% extends "page.html" %}
    {% block main %}<h1>{{ title }}</h1><p>{{ rows | amount }} rows</p><div id="plot"></div>{% endblock %}

and call `page.render_page("NAME.html", title=..., data={...}, scripts=["NAME.js"], rows=...)`. A result's
`_repr_html_` returns `page.in_notebook(html)`.

- Templates escape every value. Never use `| safe`, or `innerHTML` in a script: users' text must stay text.
- The page's policy forbids all network use, and any script but those named (so no `onclick=`).
- `scripts` and `styles` name files in `assets/`. Scripts are joined into one module, after `page.js` and `chart.js`.
- `data` may hold arrays, dates and NaN (which becomes null). A script finds it in `DATA`. `page.compact` rounds an
  array to a few digits, to keep the file small.
- `page.js` has `el(tag, attributes, ...children)`, `amount(number)` and `download(name, blob)`. It makes each
  `<table class="sortable">` sort by its headers (a cell's `data-sort` overrides its text), and each
  `<input type="search" data-filters="TABLE_ID">` filter that table.
- `chart.js` has `lineChart(parent, options)`, a zoomable uPlot chart with a band and shaded spans, and `histogram`.
- `page.css` has the classes `lead`, `muted`, `tiles` (of `tile`: a `b` and a `span`), `card`, `columns`, `scroll`
  (around a wide table), `number` (a cell), `badge` (and `badge flag`), `controls` and `screen-only`.
"""
