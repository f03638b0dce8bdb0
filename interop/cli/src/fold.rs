//! The `fold` command.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jaxfield_air::Graph;
use jaxfield_air::plonky3::LoadedAir;
use p3_field::{BasedVectorSpace, PrimeField64};
use p3_uni_stark::{StarkGenericConfig, Val};
use serde::Serialize;

use crate::case::{Case, Coefficients, Tables, check_canonical};
use crate::files::read_text;
use crate::plonky3::configs::{BabyBearConfig, GoldilocksConfig, KoalaBearConfig};
use crate::plonky3::folder;

#[derive(Serialize)]
pub struct Report {
    trace: TableReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    noise: Option<TableReport>,
}

#[derive(Serialize)]
struct TableReport {
    holds: bool,
    folded: Vec<Coefficients>,
}

pub fn run(air_path: &Path, case_path: &Path) -> Result<Report> {
    let graph = Graph::from_json(&read_text(air_path)?)?;
    let case: Case = serde_json::from_str(&read_text(case_path)?).context("malformed case")?;
    match case.modulus.to_string().parse() {
        Ok(Val::<KoalaBearConfig>::ORDER_U64) => report::<KoalaBearConfig>(&graph, &case),
        Ok(Val::<BabyBearConfig>::ORDER_U64) => report::<BabyBearConfig>(&graph, &case),
        Ok(Val::<GoldilocksConfig>::ORDER_U64) => report::<GoldilocksConfig>(&graph, &case),
        _ => bail!(
            "the modulus {} is not KoalaBear's, BabyBear's or Goldilocks's",
            case.modulus
        ),
    }
}

fn report<SC: StarkGenericConfig>(graph: &Graph, case: &Case) -> Result<Report> {
    let modulus = Val::<SC>::ORDER_U64;
    let degree = <SC::Challenge as BasedVectorSpace<Val<SC>>>::DIMENSION;
    ensure!(
        case.alpha.len() == degree,
        "alpha needs {degree} coefficients in this field"
    );
    check_canonical(&case.alpha, modulus)?;

    let air = LoadedAir::<Val<SC>>::ignoring_lookups(graph)?;
    let report = |tables: &Tables| -> Result<TableReport> {
        tables.check(graph, modulus)?;
        let folded = folder::fold::<SC, _>(&air, tables, &case.alpha);
        Ok(TableReport {
            holds: folder::holds(&air, tables),
            folded,
        })
    };
    let trace = report(&case.real)?;
    let noise = case
        .noise
        .as_ref()
        .map(report)
        .transpose()
        .context("in the noise")?;
    Ok(Report { trace, noise })
}
