//! The comparison as an SVG bar chart, with a panel for each workload.

use crate::compare::Row;
use crate::servers::Sdk;
use crate::table::number;
use crate::workloads::Set;

const PANEL_WIDTH: usize = 390;
const LINE: usize = 18;
const BAR_WIDTH: f64 = 210.0;
const TOP: usize = 82;

// It paints its own background, since a page's theme need not be the system's.
const STYLE: &str = "\
text{font:12px system-ui,sans-serif;fill:#1f2328}.strong{font-weight:600}.title{font-size:16px}.set{font-size:14px}\
.page{fill:#fff}.peer{fill:#8c959f}.ours{fill:#0969da}\
@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#161b22}.ours{fill:#58a6ff}}";

pub fn svg(rows: &[Row], sdks: &[Sdk]) -> String {
    let panel_height = (sdks.len() + 2) * LINE;
    let (mut parts, mut top) = (String::new(), TOP);
    for set in Set::ALL.into_iter().filter(|set| set.target().is_some()) {
        let rows: Vec<_> = rows.iter().filter(|row| row.workload.set == set).collect();
        if rows.is_empty() {
            continue;
        }
        parts +=
            &format!("<text class=\"strong set\" x=\"20\" y=\"{top}\">{}</text>\n", set.title());
        top += LINE * 3 / 2;
        for (place, row) in rows.iter().enumerate() {
            let (x, y) = (20 + place % 2 * PANEL_WIDTH, top + place / 2 * panel_height);
            parts += &format!("<g transform=\"translate({x} {y})\">\n{}</g>\n", panel(row, sdks));
        }
        top += rows.len().div_ceil(2) * panel_height + LINE / 2;
    }
    let (width, height) = (2 * PANEL_WIDTH + 20, top - LINE);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img">
<title>Calls per CPU-second of the server, by SDK and workload</title>
<style>{STYLE}</style>
<rect class="page" width="{width}" height="{height}" rx="6"/>
<text class="strong title" x="20" y="28">Calls per CPU-second of the server</text>
<text x="20" y="47">Longer is better. Each workload has its own scale.</text>
{parts}</svg>
"#
    )
}

fn panel(row: &Row, sdks: &[Sdk]) -> String {
    let title = row.workload.title.replace('`', "");
    let least = row.best(|sdk| sdks.contains(&sdk)).map_or(0.0, |best| best.cpu);
    let bars = sdks.iter().enumerate().map(|(place, &sdk)| {
        let y = (place + 1) * LINE;
        let (length, label) = match row.of(sdk) {
            Some(it) => ((BAR_WIDTH * least / it.cpu).max(1.0), number(1e6 / it.cpu)),
            None => (0.0, if row.has(sdk) { "failed" } else { "does not apply" }.into()),
        };
        format!(
            r#"<text y="{y}">{}</text><rect class="{}" x="88" y="{}" width="{length:.1}" height="13"/><text x="{:.1}" y="{y}">{label}</text>
"#,
            sdk.name(),
            if sdk == Sdk::Ours { "ours" } else { "peer" },
            y - 11,
            length + 94.0,
        )
    });
    format!("<text class=\"strong\">{title}</text>\n{}", bars.collect::<String>())
}
