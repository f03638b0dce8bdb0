//! One JSON document.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Decimal, Error, Lookup, Node, NodeId};

/// The most columns of each kind, and the most public values. The peers allocate by these counts.
pub const MAX_COLUMNS: usize = 1 << 20;

const FORMAT: &str = "jaxfield-air";
const VERSION: u64 = 1;

/// An AIR as an expression graph. The fields are the keys of `docs/air-format.md`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Graph {
    format: String,
    version: u64,
    pub name: String,
    /// `None` if the AIR holds in any field.
    pub modulus: Option<Decimal>,
    pub width: usize,
    #[serde(default)]
    pub fixed_width: usize,
    #[serde(default)]
    pub num_public: usize,
    /// One period of each periodic column.
    #[serde(default)]
    pub periodic: Vec<Vec<Decimal>>,
    #[serde(default)]
    pub next_columns: Vec<usize>,
    #[serde(default)]
    pub fixed_next_columns: Vec<usize>,
    pub degree_hint: Option<usize>,
    pub nodes: Vec<Node>,
    pub constraints: Vec<NodeId>,
    #[serde(default)]
    pub lookups: Vec<Lookup>,
}

#[derive(Deserialize)]
#[serde(expecting = "a JSON object")]
struct Header {
    format: String,
    version: u64,
}

impl Graph {
    /// An AIR over any field, with no constraints yet.
    pub fn new(name: &str, width: usize) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            name: name.to_owned(),
            modulus: None,
            width,
            fixed_width: 0,
            num_public: 0,
            periodic: Vec::new(),
            next_columns: Vec::new(),
            fixed_next_columns: Vec::new(),
            degree_hint: None,
            nodes: Vec::new(),
            constraints: Vec::new(),
            lookups: Vec::new(),
        }
    }

    /// Parses and validates a document.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        // The header goes first, so that a later version is not reported as an unknown key.
        let Header { format, version } = serde_json::from_str(text)?;
        require!(
            format == FORMAT,
            Malformed,
            "the format is {format:?}, not {FORMAT:?}"
        );
        require!(
            version == VERSION,
            Unsupported,
            "the version is {version}, not {VERSION}"
        );
        let graph: Self = serde_json::from_str(text)?;
        graph.validate()?;
        Ok(graph)
    }

    /// The document, without white space.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a graph holds only strings, numbers and lists")
    }

    /// Checks that the AIR is meant for the field with this modulus.
    pub fn check_modulus(&self, modulus: &Decimal) -> Result<(), Error> {
        let own = self.modulus.as_ref().unwrap_or(modulus);
        require!(
            own == modulus,
            Unsupported,
            "its modulus is {own}, but the field's is {modulus}"
        );
        Ok(())
    }
}
