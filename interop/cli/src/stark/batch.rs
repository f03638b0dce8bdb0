//! Calls into `p3-batch-stark`.

use anyhow::{Result, anyhow, ensure};
use jaxfield_air::plonky3::LoadedLookupAir;
use p3_batch_stark::common::{GlobalPreprocessed, PreprocessedInstanceMeta};
use p3_batch_stark::{
    BatchProof, CommonData, ProverData, StarkInstance, prove_batch, verify_batch,
};
use p3_challenger::GrindingChallenger;
use p3_commit::Pcs;
use p3_field::{Algebra, PrimeField64, TwoAdicField};
use p3_lookup::check_bus_widths;
use p3_matrix::Matrix;
use p3_uni_stark::{Com, Domain, PcsProverError, StarkGenericConfig, SymbolicExpressionExt, Val};

use super::cap::Cap;
use super::statement::Statement;
use super::table::Table;
use super::verdict::{decode, judge};
use super::{Rejected, Report};

pub fn prove<SC>(config: &SC, statement: &Statement) -> Result<Report>
where
    SC: StarkGenericConfig,
    SC::Challenger: GrindingChallenger<Witness = Val<SC>>,
    SC::Pcs: Sync,
    <SC::Pcs as Pcs<SC::Challenge, SC::Challenger>>::ProverData: Sync,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
    Domain<SC>: Send + Sync,
    PcsProverError<SC>: Send,
    Com<SC>: Cap + Sync,
{
    let tables = &statement.tables;
    let airs = load(tables, true)?;
    let traces: Vec<_> = tables
        .iter()
        .map(Table::trace::<Val<SC>>)
        .collect::<Result<_>>()?;
    let public: Vec<_> = tables.iter().map(Table::public).collect::<Result<_>>()?;
    let log_heights: Vec<_> = traces
        .iter()
        .map(|trace| trace.height().ilog2() as usize)
        .collect();
    let data = set_up(config, &airs, &log_heights)?;
    let traces: Vec<_> = traces.iter().collect();
    let instances = StarkInstance::new_multiple(&airs, &traces, &public);
    let proof = prove_batch(config, &instances, &data).map_err(|error| anyhow!("{error}"))?;
    Ok(Report {
        proof: postcard::to_allocvec(&proof).map_err(|error| anyhow!("{error}"))?,
        ..report(&data.common, log_heights)
    })
}

pub fn verify<SC>(config: &SC, statement: &Statement, bytes: &[u8]) -> Result<Report>
where
    SC: StarkGenericConfig,
    SC::Challenger: GrindingChallenger<Witness = Val<SC>>,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
    Val<SC>: TwoAdicField,
    Com<SC>: Cap,
{
    let Statement {
        tables,
        options,
        fixed_commitment,
        ..
    } = statement;
    let commitment = fixed_commitment
        .as_ref()
        .map(Com::<SC>::from_digests)
        .transpose()?;
    let airs = load(tables, commitment.is_none())?;
    let public: Vec<_> = tables.iter().map(Table::public).collect::<Result<_>>()?;

    let proof: BatchProof<SC> = decode(bytes)?;
    let (given, wanted) = (proof.degree_bits.len(), tables.len());
    ensure!(
        given == wanted,
        Rejected::because(format!("the proof is of {given} tables, not {wanted}"))
    );
    let log_heights: Vec<_> = (tables.iter().zip(&proof.degree_bits))
        .map(|(table, &bits)| table.accept_height(bits, options, Val::<SC>::TWO_ADICITY))
        .collect::<Result<_>>()?;
    let mut common = set_up(config, &airs, &log_heights)?.common;
    if let Some(commitment) = commitment {
        common.preprocessed = Some(fixed_key(commitment, tables, &proof.degree_bits));
    }
    judge(|| verify_batch(config, &airs, &proof, &public, &common))?;
    Ok(report(&common, log_heights))
}

fn load<F: PrimeField64>(tables: &[Table], with_fixed: bool) -> Result<Vec<LoadedLookupAir<F>>> {
    let load = |table: &Table| {
        let air = LoadedLookupAir::new(&table.graph)?;
        Ok(if with_fixed {
            air.with_fixed(table.fixed()?)?
        } else {
            air
        })
    };
    tables.iter().map(load).collect()
}

/// Packs the lookups, and commits to the fixed columns that the AIRs hold.
fn set_up<SC>(
    config: &SC,
    airs: &[LoadedLookupAir<Val<SC>>],
    log_heights: &[usize],
) -> Result<ProverData<SC>>
where
    SC: StarkGenericConfig,
    SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
{
    let degree_bits: Vec<_> = log_heights
        .iter()
        .map(|bits| bits + config.is_zk())
        .collect();
    let data = ProverData::from_airs_and_degrees(config, airs, &degree_bits)
        .map_err(|error| anyhow!("{error}"))?;
    check_bus_widths(&data.common.lookups)?;
    Ok(data)
}

/// Describes a commitment to the fixed columns of each table that has any, in order.
fn fixed_key<SC: StarkGenericConfig>(
    commitment: Com<SC>,
    tables: &[Table],
    degree_bits: &[usize],
) -> GlobalPreprocessed<SC> {
    let width = |index: usize| tables[index].graph.fixed_width;
    let matrix_to_instance: Vec<_> = (0..tables.len())
        .filter(|&index| width(index) > 0)
        .collect();
    let describe = |index| {
        Some(PreprocessedInstanceMeta {
            matrix_index: matrix_to_instance.binary_search(&index).ok()?,
            width: width(index),
            degree_bits: degree_bits[index],
        })
    };
    GlobalPreprocessed {
        commitment,
        instances: (0..tables.len()).map(describe).collect(),
        matrix_to_instance,
    }
}

fn report<SC: StarkGenericConfig>(common: &CommonData<SC>, log_heights: Vec<usize>) -> Report
where
    Com<SC>: Cap,
{
    Report {
        log_heights,
        fixed_commitment: common
            .preprocessed
            .as_ref()
            .map(|fixed| fixed.commitment.to_digests()),
        security: None,
        proof: Vec::new(),
    }
}
