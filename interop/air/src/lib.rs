//! Converts Plonky3 AIRs and SP1 chips to and from jaxfield's JSON format.
//!
//! A [`Graph`] is one JSON document. The `plonky3` and `sp1` modules, each behind the feature of
//! that name, turn a peer's AIR into a graph and a graph into an AIR that the peer can use.
//!
//! ```
//! # #[cfg(feature = "plonky3")] {
//! use jaxfield_air::{Graph, plonky3};
//! use p3_koala_bear::KoalaBear;
//!
//! let text = r#"{
//!     "format": "jaxfield-air", "version": 1, "name": "bit", "width": 1,
//!     "nodes": [["row", 0], ["multiply", 0, 0], ["subtract", 1, 0]], "constraints": [2]
//! }"#;
//! let air = plonky3::LoadedAir::<KoalaBear>::new(&Graph::from_json(text)?)?;
//! let exported = plonky3::export::<KoalaBear, _>("bit", &air)?;
//! assert_eq!(exported.nodes.len(), 3);
//! # }
//! # Ok::<(), jaxfield_air::Error>(())
//! ```

mod decimal;
mod error;
mod graph;
mod lookup;
mod node;
#[cfg(feature = "plonky3")]
pub mod plonky3;
#[cfg(feature = "sp1")]
pub mod sp1;
mod validate;

pub use decimal::Decimal;
pub use error::Error;
pub use graph::{Graph, MAX_COLUMNS};
pub use lookup::{Branch, Bus, Direction, Lookup};
pub use node::{Interner, Leaf, Node, NodeId, evaluate};
