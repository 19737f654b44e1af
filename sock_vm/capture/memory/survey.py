"""Works out a kernel's profile, from its ELF file and the RAM of a clean guest."""

import importlib
import os
import struct
from typing import NamedTuple

import msgspec
from drgn import Architecture, FaultError, Object, Platform, Program, SymbolIndex, TypeKind, sizeof
from drgn.helpers.linux.kallsyms import load_vmlinux_kallsyms

from sock_vm.capture.memory.btf import Btf
from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.paging import DIRECT_MAP, KERNEL_MAP, PAGE, Physical
from sock_vm.capture.memory.profile import Layout, Member, Profile
from sock_vm.capture.memory.shapes import ENUMS, OFFSETS, SYMBOLS, Shape
from sock_vm.errors import Error

# drgn would import it on first use, which a confined process cannot.
importlib.import_module("_drgn_util.plugins")

_ELF_HEADER = struct.Struct("<4s36xQ12xHH")
_ELF_SECTION = struct.Struct("<I12xQQQ24x")
_VMCOREINFO = b"OSRELEASE="
_CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}


class Section(NamedTuple):
    address: int
    offset: int
    size: int


def describe(kernel: int, ram: int, offset: int, size: int) -> bytes:
    """The profile of the ELF file `kernel`, which a trusted guest is running. It holds for every boot."""
    # Or drgn searches the file system for them.
    os.environ["DRGN_DISABLE_PLUGINS"] = "*"
    physical = Physical(ram, offset, size)
    try:
        sections = _sections(kernel)
        btf = Btf(os.pread(kernel, sections[".BTF"].size, sections[".BTF"].offset))
        program = Program(Platform(Architecture.X86_64))
        program.add_memory_segment(0, size, lambda address, count, *_: physical.read(address, count), physical=True)
        program.set_linux_kernel_custom(_vmcoreinfo(physical, sections[".bss"]), False)
        program.register_type_finder("btf", btf.find, enable_index=0)
        return msgspec.msgpack.encode(_profile(program, load_vmlinux_kallsyms(program)))
    except (AttributeError, FaultError, LookupError, Unreadable, ValueError, struct.error) as error:
        raise Error(
            f"The guest's kernel cannot be read from outside: {error}.",
            "The image needs Debian 12's 6.1 kernel for x86-64, booted with nokaslr.",
        ) from error


def layout(program: Program, shape: type[Shape]) -> Layout:
    name = str(shape.__struct_config__.tag)
    members = {}
    for path in shape.__struct_encode_fields__:
        member = _member(program, name, path)
        members[path] = Member(int(member.address_of_()), _code(member))
    return Layout(sizeof(program.type(f"struct {name}")), members)


def _profile(program: Program, kallsyms: SymbolIndex) -> Profile:
    symbols = {}
    for name in SYMBOLS:
        found = kallsyms(program, name, None, False)
        if len(found) != 1:
            raise LookupError(f"it has {len(found)} symbols named {name}")
        symbols[name] = found[0].address
    return Profile(
        symbols,
        {path: int(_member(program, *path.split(".", 1)).address_of_()) for path in OFFSETS},
        {item.name: item.value for name in ENUMS for item in program.type(f"enum {name}").enumerators or ()},
        {shape.__name__: layout(program, shape) for shape in Shape.__subclasses__()},
    )


def _member(program: Program, name: str, path: str) -> Object:
    return Object(program, f"struct {name}", address=0).subobject_(path)


def _code(member: Object) -> str:
    if member.type_.kind == TypeKind.ARRAY:
        return f"{sizeof(member)}s"
    code = _CODES[sizeof(member)]
    return code.lower() if member.type_.kind == TypeKind.INT and member.type_.is_signed else code


def _sections(elf: int) -> dict[str, Section]:
    magic, table, count, names_index = _ELF_HEADER.unpack(os.pread(elf, _ELF_HEADER.size, 0))
    if magic != b"\x7fELF":
        raise ValueError("it is not an ELF file")
    rows = list(_ELF_SECTION.iter_unpack(os.pread(elf, count * _ELF_SECTION.size, table)))
    *_, names_offset, names_size = rows[names_index]
    names = os.pread(elf, names_size, names_offset)
    return {names[name : names.index(0, name)].decode(): Section(*rest) for name, *rest in rows}


def _vmcoreinfo(physical: Physical, bss: Section) -> bytes:
    """A variable in .bss points to its page, which spares a search of all RAM."""
    for pointer in set(memoryview(physical.read(bss.address - KERNEL_MAP, bss.size)).cast("Q")):
        page = pointer - DIRECT_MAP
        if 0 <= page < physical.size and not page % PAGE and physical.read(page, len(_VMCOREINFO)) == _VMCOREINFO:
            text = physical.read(page, PAGE).partition(b"\0")[0]
            if {b"KERNELOFFSET=0", b"NUMBER(phys_base)=0", b"NUMBER(pgtable_l5_enabled)=0"} <= set(text.split()):
                return text
    raise LookupError("it is not running at its usual address with four levels of paging")
