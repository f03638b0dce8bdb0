//! Runs Plonky3 and SP1 on jaxfield's behalf.

mod case;
mod export;
mod files;
mod fold;
mod plonky3;
#[cfg(feature = "sp1")]
mod sp1;
mod stark;
mod timing;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use serde::Serialize;

/// Runs Plonky3 and SP1 on jaxfield's behalf.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Write the peers' AIRs, each with a real trace and the peer's folded values.
    Export {
        directory: PathBuf,
        /// Also write the graph of every SP1 chip that has no trace.
        #[cfg(feature = "sp1")]
        #[arg(long)]
        all_chips: bool,
    },
    /// Load an AIR in Plonky3, and print its folded constraints on each row of a case.
    Fold {
        /// The AIR, as .json or .json.xz.
        air: PathBuf,
        /// The case, as .json or .json.xz.
        case: PathBuf,
    },
    /// Prove a statement with Plonky3, giving the same bytes on every run.
    StarkProve(stark::Files),
    /// Verify a proof with Plonky3. The status is 0 if accepted, 2 if rejected, 1 for bad input.
    StarkVerify(stark::Files),
    /// Time Plonky3's folding of a native AIR's constraints, on random rows.
    TimeFold {
        name: timing::fold::Name,
        /// The base-2 logarithm of the number of rows that are folded.
        log_rows: usize,
        /// The number of timed runs, after one to warm up.
        #[arg(long, default_value = "5")]
        runs: NonZeroUsize,
    },
    /// Time Plonky3's prover on a native AIR, from the trace to the proof's bytes.
    TimeStark(timing::stark::Work),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Export {
            directory,
            #[cfg(feature = "sp1")]
            all_chips,
        } => {
            export::plonky3(&directory)?;
            #[cfg(feature = "sp1")]
            export::sp1(&directory, all_chips)?;
        }
        Command::Fold { air, case } => print(&fold::run(&air, &case)?)?,
        Command::StarkProve(files) => print(&stark::prove(&files)?)?,
        Command::StarkVerify(files) => print(&stark::verify(&files)?)?,
        Command::TimeFold {
            name,
            log_rows,
            runs,
        } => print(&timing::fold::run(name, log_rows, runs)?)?,
        Command::TimeStark(work) => print(&timing::stark::run(work)?)?,
    }
    Ok(())
}

fn print(report: &impl Serialize) -> anyhow::Result<()> {
    println!("{}", serde_json::to_string(report)?);
    Ok(())
}

fn main() -> ExitCode {
    let command = match Command::try_parse() {
        Ok(command) => command,
        // Clap's own status for a usage error is 2, which here means a rejected proof.
        Err(error) if error.use_stderr() => {
            eprint!("{error}");
            return ExitCode::FAILURE;
        }
        Err(help) => help.exit(),
    };
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<stark::Rejected>() => {
            eprintln!("rejected: {error:#}");
            ExitCode::from(2)
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
