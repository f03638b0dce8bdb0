//! Runs Plonky3 and SP1 on jaxfield's behalf.

mod case;
mod export;
mod files;
mod fold;
mod plonky3;
#[cfg(feature = "sp1")]
mod sp1;
mod timing;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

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
    /// Time Plonky3's folding of a native AIR's constraints, on random rows.
    TimeFold {
        name: timing::fold::Name,
        /// The base-2 logarithm of the number of rows that are folded.
        log_rows: usize,
        /// The number of timed runs, after one to warm up.
        #[arg(long, default_value = "5")]
        runs: NonZeroUsize,
    },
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
        Command::Fold { air, case } => {
            println!("{}", serde_json::to_string(&fold::run(&air, &case)?)?);
        }
        Command::TimeFold {
            name,
            log_rows,
            runs,
        } => {
            println!(
                "{}",
                serde_json::to_string(&timing::fold::run(name, log_rows, runs)?)?
            );
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
