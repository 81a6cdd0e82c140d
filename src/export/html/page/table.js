// A sortable table that draws its rows a page at a time.

const ROWS_PER_PAGE = 200;

/**
 * A column has a `heading`, a `cell(row)`, and if it sorts a `key(row)`; `help` and `kind` ("text"
 * or "wide") are optional. With `onSelect`, one row is selected.
 */
class Table {
  constructor(container, columns, rows, onSelect) {
    Object.assign(this, { container, columns, rows, onSelect });
    this.keeps = () => true;
    this.limit = ROWS_PER_PAGE;
    this.draw();
  }

  filter(keeps) {
    this.keeps = keeps;
    this.limit = ROWS_PER_PAGE;
    this.draw();
    this.container.scrollTop = 0;
  }

  sortBy(column) {
    const isText = typeof column.key(this.rows[0] ?? {}) === "string";
    this.ascending = column === this.sortColumn ? !this.ascending : isText;
    this.sortColumn = column;
    const sign = this.ascending ? 1 : -1;
    this.rows = [...this.rows].sort((first, second) => {
      const [a, b] = [column.key(first), column.key(second)];
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined);
      return sign * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
    });
    this.draw();
    this.container.querySelector("th[aria-sort] button").focus({ preventScroll: true });
  }

  select(row) {
    this.selected = row;
    for (const [each, line] of this.lines) line.setAttribute("aria-selected", each === row);
    this.onSelect(row);
  }

  draw() {
    this.kept = this.rows.filter(this.keeps);
    this.lines = new Map(this.kept.slice(0, this.limit).map((row) => [row, this.line(row)]));
    const head = html("thead", {}, html("tr", {}, this.columns.map((each) => this.heading(each))));
    const body = html("tbody", {}, [...this.lines.values()]);
    this.container.replaceChildren(html("table", {}, head, body));

    const hidden = this.kept.length - this.lines.size;
    const showMore = () => {
      this.limit += 5 * ROWS_PER_PAGE;
      this.draw();
    };
    if (hidden > 0) {
      const label = `Show more (${formatCount(hidden)} left)`;
      this.container.append(html("button", { type: "button", click: showMore }, label));
    } else if (this.kept.length === 0) {
      const reason = this.rows.length ? "No name matches the search." : "There are none.";
      this.container.append(html("p", { class: "note" }, reason));
    }
  }

  heading(column) {
    const attributes = { scope: "col", class: column.kind ?? "", title: column.help ?? "" };
    if (column === this.sortColumn) {
      attributes["aria-sort"] = this.ascending ? "ascending" : "descending";
    }
    const sort = { type: "button", click: () => this.sortBy(column) };
    return html(
      "th", attributes, column.key ? html("button", sort, column.heading) : column.heading);
  }

  line(row) {
    const cells =
      this.columns.map((each) => html("td", { class: each.kind ?? "" }, each.cell(row)));
    if (!this.onSelect) return html("tr", {}, cells);
    const step = (event) => {
      const line = event.currentTarget;
      const next = { ArrowDown: line.nextSibling, ArrowUp: line.previousSibling, Enter: line };
      if (!next[event.key]) return;
      event.preventDefault();
      next[event.key].focus();
      next[event.key].click();
    };
    const click = () => this.select(row);
    const selected = row === this.selected;
    return html("tr", { tabindex: 0, "aria-selected": selected, click, keydown: step }, cells);
  }
}

function numberColumn(heading, field, format, help) {
  const cell = (row) => (row[field] === undefined ? "–" : format(row[field]));
  return { heading, help, cell, key: (row) => row[field] };
}

function textColumn(heading, field, kind = "text") {
  const cell = (row) => html("bdi", { title: row[field] }, row[field]);
  return { heading, kind, cell, key: (row) => row[field] };
}
