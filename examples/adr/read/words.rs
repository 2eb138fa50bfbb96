//! The labels, headings and statuses that teams use, in the languages that we know.
//! Words are compared as slugs, so letter case, accents and punctuation do not matter.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a label or a heading introduces.
#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Title,
    Status,
    Date,
    Tags,
    Supersedes,
    SupersededBy,
    Changelog,
    Metadata,
    Context,
    Decision,
    Consequences,
    Other,
}

const LABELS: &[(Key, &str)] = &[
    (Key::Title, "title,titel,titre,título,titolo,название,заголовок,标题,タイトル,제목"),
    (
        Key::Status,
        "status,state,adr status,decision status,current status,statut,état,estado,stato,situação,zustand,статус,状态,ステータス,状態,상태",
    ),
    (
        Key::Date,
        "date,adr date,decision date,date of decision,date decided,decided,decided on,date proposed,date accepted,created,created at,created on,date created,creation date,revdate,datum,dato,fecha,data,дата,日期,日付,날짜",
    ),
    (
        Key::Tags,
        "tags,tag,labels,keywords,schlagwörter,mots-clés,étiquettes,etiquetas,теги,标签,タグ,태그",
    ),
    (
        Key::Supersedes,
        "supersedes,supercedes,superseeds,supersede,replaces,obsoletes,remplace,reemplaza,substitui,sostituisce,vervangt,заменяет",
    ),
    (
        Key::SupersededBy,
        "superseded by,superceded by,superseeded by,supersededby,replaced by,obsoleted by,ersetzt durch,abgelöst durch,remplacé par,remplacée par,reemplazado por,reemplazada por,substituído por,sostituito da,vervangen door",
    ),
    (Key::Changelog, "changelog,change log,history,change history,revision history,revisions"),
    (Key::Metadata, "metadata,meta,header,info,prologue"),
    (
        Key::Context,
        "context,context and problem statement,contexte et problématique,problem statement,problem,background,motivation,issue,why,kontext,kontext und problemstellung,contexte,contexto,contesto,контекст,背景,コンテキスト,배경",
    ),
    (
        Key::Decision,
        "decision,decisions,decision outcome,what,entscheidung,decisão,decisione,besluit,решение,决策,決定,결정",
    ),
    (
        Key::Consequences,
        "consequences,implications,konsequenzen,consecuencias,consequências,conseguenze,gevolgen,последствия,后果,影响,結果,결과",
    ),
];

/// Labels that as often head ordinary text: an application's state, its data, a pod's labels.
const AMBIGUOUS: &str = "state,état,estado,stato,situação,zustand,状态,状態,상태,data,dato,created,decided,\
                         tag,labels,étiquettes,etiquetas,标签,history,revisions";

/// The first word of each row is what the others mean.
const STATUSES: &[&str] = &[
    "proposed,vorgeschlagen,proposé,proposée,propuesto,propuesta,proposto,proposta,voorgesteld,предложено,提议,提案,提案中,제안됨",
    "accepted,akzeptiert,angenommen,accepté,acceptée,aceptado,aceptada,aceito,aceita,accettato,accettata,geaccepteerd,принято,已接受,已通过,承認,承認済み,採用,승인됨",
    "deprecated,veraltet,déprécié,dépréciée,obsoleto,obsoleta,deprecato,verouderd,устарело,已弃用,非推奨,廃止",
    "superseded,superceded,superseeded,replaced,ersetzt,abgelöst,remplacé,remplacée,reemplazado,reemplazada,substituído,substituída,sostituito,vervangen,заменено,已取代,置換済み,대체됨",
    "rejected,abgelehnt,rejeté,rejetée,rechazado,rechazada,rejeitado,rejeitada,rifiutato,afgewezen,отклонено,已拒绝,却下,거부됨",
    "draft,entwurf,brouillon,borrador,rascunho,bozza,черновик,草稿",
];
const ENGLISH_ONLY: &str = "approved,adopted,decided,implemented,pending,deferred,withdrawn,abandoned,cancelled,obsolete,retired,reverted,revoked";

/// What a file is called that holds no decision, but the form for one.
const TEMPLATES: &str = "template,skeleton,vorlage,gabarit,plantilla,sjabloon,\
                         шаблон,模板,範本,テンプレート,雛形,ひな形,템플릿";
/// These mean a data model as often as a template.
const MODELS: &str = "modèle,modelo,modello,muster";
const TEMPLATE_FOLDERS: &str = "templates,vorlagen,modèles,gabarits,plantillas,sjablonen,шаблоны";

pub fn is_template_folder(name: &str) -> bool {
    static WORDS: LazyLock<HashMap<String, ()>> =
        LazyLock::new(|| index([((), TEMPLATE_FOLDERS), ((), TEMPLATES)].into_iter()));
    !name.contains(char::is_numeric) && look_up(&WORDS, name).is_some()
}

/// Whether `word` means a template, and if so whether it can mean nothing else.
pub fn template(word: &str) -> Option<bool> {
    static WORDS: LazyLock<HashMap<String, bool>> =
        LazyLock::new(|| index([(true, TEMPLATES), (false, MODELS)].into_iter()));
    look_up(&WORDS, word)
}

/// How far a decision has got.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// Not decided yet.
    Open,
    /// Decided against, so it was never in force.
    Declined,
    InForce,
    /// In force once, but no longer.
    Retired,
}

/// The stage of `status`, if it is one that we know.
pub fn stage(status: &str) -> Option<Stage> {
    Some(match meaning(status)? {
        "proposed" | "draft" | "pending" | "deferred" => Stage::Open,
        "rejected" | "withdrawn" | "abandoned" | "cancelled" => Stage::Declined,
        "accepted" | "approved" | "adopted" | "decided" | "implemented" => Stage::InForce,
        _ => Stage::Retired,
    })
}

/// What `label` introduces. A section number before it is ignored.
pub fn key(label: &str) -> Key {
    static KEYS: LazyLock<HashMap<String, Key>> = LazyLock::new(|| index(LABELS.iter().copied()));
    look_up(&KEYS, label).unwrap_or(Key::Other)
}

pub fn is_ambiguous(label: &str) -> bool {
    static WORDS: LazyLock<HashMap<String, ()>> =
        LazyLock::new(|| index([((), AMBIGUOUS)].into_iter()));
    look_up(&WORDS, label).is_some()
}

/// The English for `status`, if it is one that we know.
pub fn meaning(status: &str) -> Option<&'static str> {
    static MEANINGS: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        index(
            STATUSES
                .iter()
                .copied()
                .chain(ENGLISH_ONLY.split(','))
                .map(|row| (row.split(',').next().unwrap_or(row), row)),
        )
    });
    look_up(&MEANINGS, status)
}

fn index<T: Copy>(rows: impl Iterator<Item = (T, &'static str)>) -> HashMap<String, T> {
    rows.flat_map(|(value, words)| words.split(',').map(move |word| (slug::slugify(word), value)))
        .collect()
}

fn look_up<T: Copy>(index: &HashMap<String, T>, words: &str) -> Option<T> {
    let words = words.trim_matches(|c: char| !c.is_alphabetic());
    (words.len() < 48).then(|| index.get(&slug::slugify(words)).copied())?
}
