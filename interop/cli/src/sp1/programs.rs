//! Small RISC-V programs, run by SP1's executor.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use sp1_core_executor::{ExecutionRecord, Instruction, Opcode, Program, SP1CoreOpts, add_halt};
use sp1_core_machine::io::SP1Stdin;
use sp1_core_machine::utils::generate_records;
use sp1_primitives::SP1Field;

/// The shards of every program.
pub fn execute_all() -> Result<Vec<ExecutionRecord>> {
    let message: Vec<u8> = (0..200).collect();
    let programs = [
        (
            "fibonacci",
            elf(include_bytes!("../../programs/fibonacci.elf.xz"))?,
            input(&10_000_u32),
        ),
        (
            "keccak",
            elf(include_bytes!("../../programs/keccak.elf.xz"))?,
            SP1Stdin::from(&message),
        ),
        (
            "sha2",
            elf(include_bytes!("../../programs/sha2.elf.xz"))?,
            SP1Stdin::from(&message),
        ),
        (
            "poseidon2",
            elf(include_bytes!("../../programs/poseidon2.elf.xz"))?,
            input(&4_u64),
        ),
        ("division", division(), SP1Stdin::new()),
    ];
    let mut shards = Vec::new();
    for (name, program, stdin) in programs {
        shards.extend(execute(program, stdin).with_context(|| format!("cannot run {name}"))?);
    }
    Ok(shards)
}

fn elf(compressed: &[u8]) -> Result<Program> {
    Program::from(&liblzma::decode_all(compressed)?).map_err(|error| anyhow!("{error}"))
}

/// None of SP1's sample programs divides, or discards the result of arithmetic.
fn division() -> Program {
    use Opcode::{ADDI, DIV, DIVU, DIVUW, DIVW, REM, REMU, REMUW, REMW, SLL};
    const START: u64 = 1 << 16;
    let [zero, negative, positive, minus_one, minimum, result] = [0, 20, 21, 22, 23, 24];
    let immediate = |opcode, target, source: u8, value: i64| {
        Instruction::new(
            opcode,
            target,
            source.into(),
            value.cast_unsigned(),
            false,
            true,
        )
    };
    let mut instructions = vec![
        immediate(ADDI, negative, zero, -1234),
        immediate(ADDI, positive, zero, 77),
        immediate(ADDI, minus_one, zero, -1),
        immediate(SLL, minimum, minus_one, 63),
    ];
    // Mixed signs, division by zero and signed overflow each have constraints of their own.
    let operands = [
        (negative, positive),
        (positive, negative),
        (positive, zero),
        (minimum, minus_one),
    ];
    for opcode in [DIV, DIVU, REM, REMU, DIVW, DIVUW, REMW, REMUW] {
        for (x, y) in operands {
            for target in [result, zero] {
                instructions.push(Instruction::new(
                    opcode,
                    target,
                    x.into(),
                    y.into(),
                    false,
                    false,
                ));
            }
        }
    }
    add_halt(&mut instructions);
    Program::new(instructions, START, START)
}

fn input(value: &impl serde::Serialize) -> SP1Stdin {
    let mut stdin = SP1Stdin::new();
    stdin.write(value);
    stdin
}

fn execute(program: Program, stdin: SP1Stdin) -> Result<Vec<ExecutionRecord>> {
    let (mut options, nonce) = (SP1CoreOpts::default(), Default::default());
    // In a short program, MemoryBump has events only where one shard ends and another begins.
    // Fibonacci crosses this height, and SP1 panics on one too low to hold 32 precompile calls.
    options.sharding_threshold.height_threshold = 1 << 14;
    let (mut shards, _cycles) =
        generate_records::<SP1Field>(Arc::new(program), stdin, options, nonce)?;
    for shard in &mut shards {
        let exit_code = shard.public_values.exit_code;
        ensure!(exit_code == 0, "it exited with code {exit_code}");
        // SP1 emits these in the order of a randomly seeded hash map, and the Global chip's running
        // sum depends on the order.
        shard
            .global_interaction_events
            .sort_by_key(|event| (event.message, event.kind, event.is_receive));
    }
    Ok(shards)
}
