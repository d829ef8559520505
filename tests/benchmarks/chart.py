"""A bar chart with a panel for each row that compares systems."""

from html import escape

WIDTH, LABELS, LONGEST, LINE = 760, 200, 480, 24


def svg(results):
    shapes, y = [], 8
    for row in results["rows"].values():
        if len(row["bars"]) < 2:
            continue
        y += LINE
        shapes.append(f'<text x="16" y="{y}" font-weight="bold">{escape(row["work"])} ({escape(row["unit"])})</text>')
        for name, value in row["bars"].items():
            y += LINE
            length = max(1, round(LONGEST * value / max(row["bars"].values())))
            colour = "#7c3aed" if name.startswith("Synapse") else "#9ca3af"
            figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
            shapes += [
                f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(name)}</text>',
                f'<rect x="{LABELS}" y="{y - 14}" width="{length}" height="18" fill="{colour}"/>',
                f'<text x="{LABELS + length + 6}" y="{y}">{figure}</text>',
            ]
        y += LINE // 2
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 8}" role="img" '
        'font-family="sans-serif" font-size="14" fill="#111827">'
    )
    backdrop = '<title>Synapse beside its peers</title><rect width="100%" height="100%" fill="white"/>'
    return "\n".join([opening, backdrop, *shapes, "</svg>\n"])
