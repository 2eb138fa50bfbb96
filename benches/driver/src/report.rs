//! The comparison as Markdown.

use crate::Options;
use crate::compare::{Figures, Row};
use crate::inputs::Inputs;
use crate::servers::Sdk;
use crate::table::{Table, met, number};
use crate::workloads::{SEVERAL, Set, Target, WORKLOADS};

/// Where the floor itself gains less than this on the best peer, the target is to be near the floor.
const LOW_FLOOR: f64 = 2.0;
const NEAR_FLOOR: f64 = 1.15;
/// A change may make a row this much worse than the baseline.
const TOLERANCE: f64 = 1.1;

pub fn markdown(rows: &[Row], inputs: &Inputs, options: &Options) -> String {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let mut text = format!(
        "{}, {} cores; {} rounds of {} ms. Revision 2026-07-28 unless stated.\n\
        Figures are the server's CPU for a call, in µs. Ratios are against the best peer on each measure.\n",
        model.map_or(std::env::consts::ARCH, |(_, model)| model),
        std::thread::available_parallelism().map_or(1, usize::from),
        options.rounds,
        options.millis,
    );
    if !inputs.sources.is_empty() {
        text +=
            &format!("{} Everyday rows on HTTP have {SEVERAL} connections.\n", inputs.describe());
    }
    let sets = Set::ALL.map(|set| summary(set, rows, &options.servers()));
    let tables = sets.into_iter().chain([changes(rows), failures(rows)]);
    tables.fold(text + "\n", |text, table| text + &table.to_string())
}

pub fn details(rows: &[Row], sdks: &[Sdk]) -> Table {
    let columns = [
        "Workload",
        "Server",
        "Calls a second",
        "CPU per call, µs",
        "Its quartiles",
        "Median, µs",
        "p99, µs",
        "Peak memory, MiB",
        "Set-up with least CPU",
    ];
    let mut table = Table::new("Each server's best on each measure", &columns);
    for row in rows {
        for (place, &sdk) in sdks.iter().filter(|&&sdk| row.has(sdk)).enumerate() {
            let title = if place == 0 { row.workload.title } else { "" };
            let mut cells = vec![title.into(), sdk.name().into()];
            match row.of(sdk) {
                Some(Figures { rate, cpu, spread, median, p99, memory }) => {
                    cells.extend([number(rate), number(cpu), spread.map(number).join(" to ")]);
                    cells.extend([median, p99, memory].map(number));
                    let mut entries = row.entries.iter().filter(|entry| entry.sdk == sdk);
                    let least =
                        entries.find(|it| it.figures.as_ref().is_ok_and(|it| it.cpu == cpu));
                    cells.extend(least.map(|entry| entry.setup.replace("--", "")));
                }
                None => cells.push("failed".into()),
            }
            table.row(cells);
        }
    }
    table
}

/// A row's ratios, each absent if a server that it needs was left out.
struct Ratios {
    /// Times less CPU, more calls a second and lower p99 than the best peer.
    gains: [Option<f64>; 3],
    /// Times less CPU that the floor takes than the best peer.
    floor_gain: Option<f64>,
    /// Our CPU over the floor's.
    over_floor: Option<f64>,
}

fn gains(ours: Figures, other: Figures) -> [f64; 3] {
    [other.cpu / ours.cpu, ours.rate / other.rate, other.p99 / ours.p99]
}

impl Ratios {
    fn of(row: &Row) -> Self {
        // Without one of its set-ups, a peer would look slower than it is.
        let is_sound = row.entries.iter().all(|entry| entry.figures.is_ok());
        let peer = row.best(Sdk::is_peer).filter(|_| is_sound);
        let (ours, floor) = (row.of(Sdk::Ours), row.of(Sdk::Floor));
        Self {
            gains: ours.zip(peer).map_or([None; 3], |(ours, peer)| gains(ours, peer).map(Some)),
            floor_gain: peer.zip(floor).map(|(peer, floor)| peer.cpu / floor.cpu),
            over_floor: ours.zip(floor).map(|(ours, floor)| ours.cpu / floor.cpu),
        }
    }

    fn all(&self) -> [Option<f64>; 5] {
        let [cpu, rate, p99] = self.gains;
        [cpu, rate, p99, self.floor_gain, self.over_floor]
    }

    /// The target for CPU, and which measures miss theirs. No row may be behind the best peer in
    /// calls a second or in p99.
    fn verdict(&self, target: Target) -> [String; 2] {
        let [cpu, rate, p99] = self.gains;
        let is_floor_low = self.floor_gain.is_some_and(|gain| gain < LOW_FLOOR);
        let (target, is_cpu_met) = match if is_floor_low { Target::NearFloor } else { target } {
            Target::NearFloor => {
                (format!("{NEAR_FLOOR} floors"), self.over_floor.map(|it| it <= NEAR_FLOOR))
            }
            Target::Times(times) => (format!("{times}x"), cpu.map(|gain| gain >= times)),
            // Only the floor's figure can say that the row has no target.
            Target::None => (String::new(), self.floor_gain.map(|_| true)),
        };
        let is_level = |gain: Option<f64>| gain.map(|gain| gain >= 1.0);
        let measures = [("CPU", is_cpu_met), ("calls", is_level(rate)), ("p99", is_level(p99))];
        let missed = measures.iter().filter(|it| it.1 == Some(false)).map(|it| it.0);
        let verdict = match missed.collect::<Vec<_>>().join(", ") {
            missed if !missed.is_empty() => format!("{}: {missed}", met(false)),
            _ if measures.iter().all(|it| it.1.is_some()) => met(true).into(),
            _ => String::new(),
        };
        [target, verdict]
    }
}

fn times(ratio: Option<f64>) -> String {
    ratio.map(|ratio| number(ratio) + "x").unwrap_or_default()
}

fn geometric_mean(ratios: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    let logs = ratios.map(|ratio| ratio.map(f64::ln)).collect::<Option<Vec<_>>>()?;
    Some((logs.iter().sum::<f64>() / logs.len() as f64).exp())
}

fn summary(set: Set, rows: &[Row], sdks: &[Sdk]) -> Table {
    let mut columns = vec!["Workload"];
    columns.extend(sdks.iter().map(|sdk| sdk.name()));
    columns.extend(["Less CPU", "More calls a second", "Lower p99"]);
    columns.extend(["The floor's gain", "Ours in floors", "Target", "Verdict"]);
    let mut table = Table::new(set.title(), &columns);
    let mut all = Vec::new();
    for row in rows.iter().filter(|row| row.workload.set == set) {
        let cpu = |&sdk: &Sdk| match row.of(sdk) {
            Some(figures) => number(figures.cpu),
            None => if row.has(sdk) { "failed" } else { "" }.into(),
        };
        let ratios = Ratios::of(row);
        let cells = [row.workload.title.into()].into_iter().chain(sdks.iter().map(cpu));
        table.row(cells.chain(ratios.all().map(times)).chain(ratios.verdict(row.workload.target)));
        all.push(ratios.all());
    }
    // The mean of some of the rows is not the figure that the target is about.
    let is_whole = all.len() == WORKLOADS.iter().filter(|workload| workload.set == set).count();
    if let Some(target) = set.target().filter(|_| is_whole) {
        let means = [0, 1, 2, 3, 4].map(|column| geometric_mean(all.iter().map(|it| it[column])));
        let mut cells = vec!["**Geometric mean**".into()];
        cells.resize(1 + sdks.len(), String::new());
        cells.extend(means.map(times));
        cells.push(format!("{target}x"));
        cells.extend(means[0].map(|mean| met(mean >= target).into()));
        table.row(cells);
    }
    table
}

/// Our build against the baseline.
fn changes(rows: &[Row]) -> Table {
    let columns = [
        "Workload",
        "Baseline",
        "Now",
        "Less CPU",
        "By quartiles",
        "More calls a second",
        "Lower p99",
        "A tenth worse",
    ];
    let mut table = Table::new("Against the baseline", &columns);
    let mut all = Vec::new();
    for row in rows {
        let Some((now, old)) = row.of(Sdk::Ours).zip(row.of(Sdk::Baseline)) else { continue };
        let spread = [old.spread[0] / now.spread[1], old.spread[1] / now.spread[0]];
        let gains = gains(now, old);
        let worse = ["**CPU**", "**calls**", "**p99**"].into_iter().zip(gains);
        let worse: Vec<_> = worse.filter(|it| it.1 * TOLERANCE < 1.0).map(|it| it.0).collect();
        let [cpu, rate, p99] = gains.map(Some).map(times);
        let (title, spread) = (row.workload.title.into(), spread.map(number).join(" to "));
        table.row([
            title,
            number(old.cpu),
            number(now.cpu),
            cpu,
            spread,
            rate,
            p99,
            worse.join(", "),
        ]);
        all.push(gains);
    }
    if all.len() > 1 {
        let mean = |column: usize| times(geometric_mean(all.iter().map(|it| Some(it[column]))));
        let none = String::new;
        table.row(["**Geometric mean**".into(), none(), none(), mean(0), none(), mean(1), mean(2)]);
    }
    table
}

fn failures(rows: &[Row]) -> Table {
    let mut table =
        Table::new("Failed, so their rows have no ratios", &["Workload", "Server", "Set-up"]);
    for row in rows {
        for entry in row.entries.iter().filter(|entry| entry.figures.is_err()) {
            table.row([row.workload.title, entry.sdk.name(), entry.setup].map(Into::into));
        }
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_floor_replaces_the_target() {
        let verdict = |cpu: f64, floor_gain: f64, p99, target| {
            let gains = [cpu, 1.0, p99].map(Some);
            let ratios =
                Ratios { gains, floor_gain: Some(floor_gain), over_floor: Some(floor_gain / cpu) };
            ratios.verdict(target).join(" ")
        };
        assert_eq!(verdict(3.0, 9.0, 1.0, Target::Times(3.0)), "3x met");
        assert_eq!(verdict(2.9, 9.0, 0.9, Target::Times(3.0)), "3x **missed**: CPU, p99");
        assert_eq!(verdict(1.7, 1.9, 1.0, Target::Times(3.0)), "1.15 floors met");
        assert_eq!(verdict(1.6, 1.9, 1.0, Target::None), "1.15 floors **missed**: CPU");
        assert_eq!(verdict(1.6, 2.0, 1.0, Target::None), " met");
    }
}
