"""Reports: a result becomes plain summary data, and then one offline page.

Each page has a room with its Python, template, script and style, which are named by their path from here::

    render_page("NAME/NAME.html", title=..., data={...}, scripts=["NAME/NAME.js"], styles=["NAME/NAME.css"])

- Templates extend "shared/page.html", and escape every value. Never use `| safe`, or `innerHTML` in a script: users'
  text must stay text.
- The page's policy forbids all network use, and any script but those named (so no `onclick=`).
- `data` may hold arrays, dates and NaN (which becomes null). A script finds it in `DATA`.
- Scripts are joined into one module, after those of `shared/`: `page.js` (elements, numbers, the address and keys),
  `list.js` and `search.js` (the one list), `chart.js` and `chart_input.js` (the one chart) and `print.js`.
"""
