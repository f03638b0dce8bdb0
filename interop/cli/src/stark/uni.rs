//! Calls into `p3-uni-stark`.

use anyhow::{Result, anyhow, ensure};
use jaxfield_air::plonky3::LoadedAir;
use p3_challenger::GrindingChallenger;
use p3_field::{PrimeField, TwoAdicField};
use p3_matrix::Matrix;
use p3_uni_stark::{
    Com, PreprocessedVerifierKey, Proof, StarkGenericConfig, Val, prove_with_preprocessed,
    setup_preprocessed, verify_with_preprocessed,
};

use super::Report;
use super::cap::Cap;
use super::security::Security;
use super::statement::Statement;
use super::table::Table;
use super::verdict::{decode, judge};

pub fn prove<SC>(config: &SC, statement: &Statement) -> Result<Report>
where
    SC: StarkGenericConfig,
    SC::Challenger: GrindingChallenger<Witness = Val<SC>>,
    Val<SC>: TwoAdicField,
    Com<SC>: Cap,
{
    let table = &statement.tables[0];
    let air = load(table)?.with_fixed(table.fixed()?)?;
    let trace = table.trace::<Val<SC>>()?;
    let log_height = trace.height().ilog2() as usize;
    let fixed = setup_preprocessed(config, &air, log_height).map_err(|error| anyhow!("{error}"))?;
    let (data, key) = fixed.unzip();
    let proof = prove_with_preprocessed(config, &air, trace, &table.public()?, data.as_ref())
        .map_err(|error| anyhow!("{error}"))?;
    Ok(Report {
        log_heights: vec![log_height],
        fixed_commitment: key.map(|key| key.commitment.to_digests()),
        security: Some(Security::new::<_, SC::Challenge>(
            &air,
            log_height,
            &statement.options,
        )),
        proof: postcard::to_allocvec(&proof).map_err(|error| anyhow!("{error}"))?,
    })
}

pub fn verify<SC>(config: &SC, statement: &Statement, bytes: &[u8]) -> Result<Report>
where
    SC: StarkGenericConfig,
    SC::Challenger: GrindingChallenger<Witness = Val<SC>>,
    Val<SC>: TwoAdicField,
    Com<SC>: Cap,
{
    let (table, options) = (&statement.tables[0], &statement.options);
    let air = load(table)?;
    let public = table.public()?;
    let commitment = match &statement.fixed_commitment {
        Some(digests) => Some(Com::<SC>::from_digests(digests)?),
        None if table.graph.fixed_width == 0 => None,
        None => {
            let fixed = table.fixed::<Val<SC>>()?;
            let log_height = fixed.height().ilog2() as usize;
            setup_preprocessed(config, &air.clone().with_fixed(fixed)?, log_height)
                .map_err(|error| anyhow!("{error}"))?
                .map(|(_, key)| key.commitment)
        }
    };

    let proof: Proof<SC> = decode(bytes)?;
    let log_height = table.accept_height(proof.degree_bits, options, Val::<SC>::TWO_ADICITY)?;
    let key = commitment.map(|commitment| PreprocessedVerifierKey {
        width: table.graph.fixed_width,
        degree_bits: log_height + config.is_zk(),
        commitment,
    });
    judge(|| verify_with_preprocessed(config, &air, &proof, &public, key.as_ref()))?;
    Ok(Report {
        log_heights: vec![log_height],
        fixed_commitment: key.map(|key| key.commitment.to_digests()),
        security: Some(Security::new::<_, SC::Challenge>(&air, log_height, options)),
        proof: Vec::new(),
    })
}

fn load<F: PrimeField>(table: &Table) -> Result<LoadedAir<F>> {
    ensure!(
        table.graph.lookups.is_empty(),
        "an AIR with lookups must be in the list `tables`"
    );
    Ok(LoadedAir::new(&table.graph)?)
}
