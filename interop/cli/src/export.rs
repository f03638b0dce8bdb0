//! The `export` command.

use std::path::Path;

use anyhow::Result;
use jaxfield_air::Graph;

use crate::case::Case;
use crate::files::write_xz;

pub fn plonky3(directory: &Path) -> Result<()> {
    for (name, (graph, case)) in crate::plonky3::fixtures::all()? {
        write(directory, &format!("plonky3_{name}"), &graph, Some(&case))?;
    }
    Ok(())
}

#[cfg(feature = "sp1")]
pub fn sp1(directory: &Path, all_chips: bool) -> Result<()> {
    let machine = sp1_core_machine::riscv::RiscvAir::machine();
    let shards = crate::sp1::programs::execute_all()?;
    for chip in machine.chips() {
        let case = crate::sp1::fixtures::case(chip, &shards)?;
        if all_chips || case.is_some() {
            let graph = jaxfield_air::sp1::export(chip)?;
            write(
                directory,
                &format!("sp1_{}", graph.name),
                &graph,
                case.as_ref(),
            )?;
        }
    }
    Ok(())
}

fn write(directory: &Path, name: &str, graph: &Graph, case: Option<&Case>) -> Result<()> {
    write_xz(directory, &format!("{name}.air.json.xz"), &graph.to_json())?;
    if let Some(case) = case {
        write_xz(
            directory,
            &format!("{name}.case.json.xz"),
            &serde_json::to_string(case)?,
        )?;
    }
    println!(
        "{name:<36} {:>5} columns {:>7} nodes {:>5} constraints {:>5} lookups",
        graph.width,
        graph.nodes.len(),
        graph.constraints.len(),
        graph.lookups.len(),
    );
    Ok(())
}
