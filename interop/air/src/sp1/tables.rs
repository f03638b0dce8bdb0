//! Finished tables, in the places where SP1 expects an execution record and a program.

use std::collections::BTreeMap;

use slop_algebra::{AbstractField, PrimeField32};
use slop_matrix::Matrix;
use slop_matrix::dense::RowMajorMatrix;
use sp1_hypercube::air::{MachineProgram, SP1AirBuilder};
use sp1_hypercube::septic_digest::SepticDigest;
use sp1_hypercube::{InteractionKind, MachineRecord, PROOF_MAX_NUM_PVS, UntrustedConfig};
use sp1_primitives::SP1Field;

/// The traces of loaded chips by name, and the public values that they share.
#[derive(Debug, Clone, Default)]
pub struct Traces {
    pub tables: BTreeMap<String, RowMajorMatrix<SP1Field>>,
    /// SP1 sees these padded with zeros to its fixed count.
    pub public: Vec<SP1Field>,
}

impl MachineRecord for Traces {
    fn stats(&self) -> hashbrown::HashMap<String, usize> {
        self.tables
            .iter()
            .map(|(name, table)| (name.clone(), table.height()))
            .collect()
    }

    fn append(&mut self, other: &mut Self) {
        for (name, rows) in std::mem::take(&mut other.tables) {
            let empty = || RowMajorMatrix::new(Vec::new(), rows.width);
            self.tables
                .entry(name)
                .or_insert_with(empty)
                .values
                .extend(rows.values);
        }
    }

    fn public_values<F: AbstractField>(&self) -> Vec<F> {
        let convert = |value: &SP1Field| F::from_canonical_u32(value.as_canonical_u32());
        let mut values: Vec<F> = self.public.iter().map(convert).collect();
        values.resize(values.len().max(PROOF_MAX_NUM_PVS), F::zero());
        values
    }

    // A graph constrains public values only through its chips.
    fn eval_public_values<AB: SP1AirBuilder>(_: &mut AB) {}

    fn interactions_in_public_values() -> Vec<InteractionKind> {
        Vec::new()
    }
}

/// The fixed columns of loaded chips by name. The RISC-V parts of SP1's key are zero.
#[derive(Debug, Clone, Default)]
pub struct FixedTables {
    pub tables: BTreeMap<String, RowMajorMatrix<SP1Field>>,
}

impl MachineProgram<SP1Field> for FixedTables {
    fn pc_start(&self) -> [SP1Field; 3] {
        [SP1Field::zero(); 3]
    }

    fn initial_global_cumulative_sum(&self) -> SepticDigest<SP1Field> {
        SepticDigest::zero()
    }

    fn untrusted_config(&self) -> UntrustedConfig<SP1Field> {
        UntrustedConfig::zero()
    }
}
