"""Links a header for a small chip, and runs it there: on Unicorn for Arm, and on simavr for AVR.

A header is given as its text, and defines `mix_predict`.
"""

import functools
import re
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

ARM = {
    "Cortex-M4F": ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    "Cortex-M0+": ["-mcpu=cortex-m0plus"],
}
ARM_OPTIONS = ["-mthumb", "-Os", "-std=c99", "--specs=nano.specs", "--specs=nosys.specs", "-Wl,--gc-sections"]
MEMORY, RETURN, ROW, ANSWER, STACK, STACK_TOP = 0x1000000, 0x100, 0xE00000, 0xE80000, 0xF00000, 0xF80000

ARM_MAIN = """
/* The empty statement rules out a tail call, as whatever uses the outputs would. */
__attribute__((noinline)) void call(const %(type)s *x, %(type)s *y) { %(call)s; __asm__ volatile(""); }
%(type)s x[999], y[999];
int main(void) { call(x, y); return 0; }
"""
AVR_MAIN = """
#include <avr/interrupt.h>
#include <avr/sleep.h>
static const int32_t rows[] PROGMEM = {%(rows)s};
static void put(int letter) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = (uint8_t)letter; }
int main(void)
{
    int32_t x[MIX_INPUTS], y[MIX_OUTPUTS];
    UCSR0B = 1 << TXEN0;
    for (unsigned first = 0; first < sizeof rows / 4; first += MIX_INPUTS) {
        memcpy_P(x, rows + first, sizeof x);
        mix_predict(x, y);
        for (int i = 0; i < MIX_OUTPUTS; i++) {
            put('=');
            for (int bit = 28; bit >= 0; bit -= 4) put('a' + (int)(y[i] >> bit & 15));
            put('\\n');
        }
    }
    cli();
    sleep_mode();
}
"""


class Measured(NamedTuple):
    flash: int  # text and data, beyond those of a program that only copies a number
    stack: int
    instructions: float  # the mean for a row
    outputs: np.ndarray
    symbols: set


def _tool(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def _link(source, chip, options=()):
    """The program's segments by address, and its symbols' addresses."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(source)
        _tool(folder, "arm-none-eabi-gcc", *ARM[chip], *ARM_OPTIONS, *options, "main.c", "-o", "main.elf", "-lm")
        listed = re.findall(r"^(\w+) \w (\S+)$", _tool(folder, "arm-none-eabi-nm", "main.elf"), re.M)
        flash = sum(map(int, _tool(folder, "arm-none-eabi-size", "main.elf").splitlines()[1].split()[:2]))
        elf = Path(folder, "main.elf").read_bytes()
    (table,), (size, count) = struct.unpack_from("<I", elf, 28), struct.unpack_from("<HH", elf, 42)
    headers = [struct.unpack_from("<5I", elf, table + size * number) for number in range(count)]
    segments = {address: elf[offset : offset + length] for kind, offset, address, _, length in headers if kind == 1}
    return segments, {name: int(address, 16) for address, name in listed}, flash


@functools.cache
def _empty_flash(chip):
    return _link(ARM_MAIN % {"type": "float", "call": "y[0] = x[0]"}, chip)[2]


def on_arm(header, chip, rows, outputs, options=()):
    """`rows` are float32 or int32, as the header takes them."""
    import unicorn
    from unicorn import arm_const as arm

    main = ARM_MAIN % {"type": "float" if rows.dtype == np.float32 else "int32_t", "call": "mix_predict(x, y)"}
    segments, symbols, flash = _link(header + main, chip, options)
    machine = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    machine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4 if chip == "Cortex-M4F" else arm.UC_CPU_ARM_CORTEX_M0)
    machine.mem_map(0, MEMORY)
    for address, content in segments.items():
        machine.mem_write(address, content)
    blocks = []
    machine.hook_add(unicorn.UC_HOOK_BLOCK, lambda _, address, size, __: blocks.append(address << 16 | size))
    paint = b"\xa5" * (STACK_TOP - STACK)
    machine.mem_write(STACK, paint)
    answers, instructions = [], 0
    for row in rows:
        machine.mem_write(ROW, row.tobytes())
        registers = {arm.UC_ARM_REG_R0: ROW, arm.UC_ARM_REG_R1: ANSWER, arm.UC_ARM_REG_SP: STACK_TOP}
        for register, value in (registers | {arm.UC_ARM_REG_LR: RETURN | 1}).items():
            machine.reg_write(register, value)
        machine.emu_start(symbols["call"] | 1, RETURN)
        answers.append(np.frombuffer(machine.mem_read(ANSWER, 4 * outputs), rows.dtype))
        for block, times in zip(*np.unique(blocks, return_counts=True), strict=True):
            instructions += int(times) * _instructions(machine.mem_read(int(block) >> 16, int(block) & 0xFFFF))
        blocks.clear()
    stack = len(bytes(machine.mem_read(STACK, len(paint))).lstrip(b"\xa5"))
    return Measured(flash - _empty_flash(chip), stack, instructions / len(rows), np.array(answers), set(symbols))


def _instructions(code):
    """In Thumb code, an instruction has four bytes if its first half begins with 11101, 11110 or 11111."""
    count = place = 0
    while place < len(code):
        place += 4 if code[place + 1] >> 3 >= 0b11101 else 2
        count += 1
    return count


def on_avr(header, rows, chip="atmega328p", options=()):
    """An integer header's outputs, and the bytes of RAM that the program's variables take."""
    literals = ", ".join("INT32_MIN" if value == -(2**31) else str(value) for value in rows.ravel().tolist())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(header + AVR_MAIN % {"rows": literals})
        _tool(folder, "avr-gcc", f"-mmcu={chip}", "-Os", "-std=c99", *options, "main.c", "-o", "main.elf")
        ram = sum(map(int, _tool(folder, "avr-size", "main.elf").splitlines()[1].split()[1:3]))
        printed = _tool(folder, "simavr", "-m", chip, "-f", "16000000", "main.elf")
    digits = str.maketrans("abcdefghijklmnop", "0123456789abcdef")
    words = [int(word.translate(digits), 16) for word in re.findall("=([a-p]{8})", printed)]
    return np.array(words, np.uint32).view(np.int32).reshape(len(rows), -1), ram
