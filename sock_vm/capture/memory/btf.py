"""The kernel's BTF type information, as a type finder for drgn."""

import struct
from functools import partial

from drgn import Object, Program, Type, TypeEnumerator, TypeKind, TypeKindSet, TypeMember

INT, POINTER, ARRAY, STRUCT, UNION, ENUM, FORWARD, TYPEDEF, VOLATILE, CONST, RESTRICT = range(1, 12)
FUNCTION, PROTOTYPE, VARIABLE, SECTION, FLOAT, DECLARATION_TAG, TYPE_TAG, ENUM64 = range(12, 20)

_HEADER = struct.Struct("<HxxIIIII")
_MAGIC = 0xEB9F
_TYPE = struct.Struct("<IHxBI")
_TRIPLE = struct.Struct("<III")
_KIND = 0x1F
_KIND_FLAG = 0x80
_SIGNED = 1 << 24

# What follows a type's record, in bytes: once, and for each of its items.
_TRAILER = {INT: 4, ARRAY: 12, VARIABLE: 4, DECLARATION_TAG: 4}
_ITEM = {STRUCT: 12, UNION: 12, ENUM: 8, PROTOTYPE: 8, SECTION: 12, ENUM64: 12}
_FINDABLE = {STRUCT: TypeKind.STRUCT, UNION: TypeKind.UNION, ENUM: TypeKind.ENUM}


class Btf:
    """Finds layouts only: typedefs and qualifiers are seen through, and every pointer is to void."""

    def __init__(self, data: bytes) -> None:
        magic, header, types, types_size, names, names_size = _HEADER.unpack_from(data)
        if magic != _MAGIC:
            raise ValueError("not little-endian BTF")
        self._types = data[header + types : header + types + types_size]
        self._names = data[header + names : header + names + names_size]
        self._positions = [0]
        self._numbers: dict[tuple[TypeKind, str], int] = {}
        position = 0
        while position < types_size:
            name, items, info, _ = _TYPE.unpack_from(self._types, position)
            kind = info & _KIND
            if not INT <= kind <= ENUM64:
                raise ValueError(f"unknown BTF kind {kind}")
            if name and kind in _FINDABLE:
                self._numbers.setdefault((_FINDABLE[kind], self._name(name)), len(self._positions))
            self._positions.append(position)
            position += _TYPE.size + _TRAILER.get(kind, 0) + _ITEM.get(kind, 0) * items

    def find(self, program: Program, kinds: TypeKindSet, name: str, filename: str | None) -> Type | None:
        for kind in kinds:
            if number := self._numbers.get((kind, name)):
                return self._build(program, number)
        return None

    def _name(self, position: int) -> str:
        return self._names[position : self._names.index(0, position)].decode()

    def _build(self, program: Program, number: int) -> Type:
        if not number:
            return program.void_type()
        name_position, items, info, size = _TYPE.unpack_from(self._types, self._positions[number])
        name, kind = self._name(name_position), info & _KIND
        start = self._positions[number] + _TYPE.size
        body = self._types[start : start + _TRAILER.get(kind, 0) + _ITEM.get(kind, 0) * items]
        if kind == INT:
            return program.int_type(name, size, bool(int.from_bytes(body, "little") & _SIGNED))
        if kind == POINTER:
            return program.pointer_type(program.void_type())
        if kind == ARRAY:
            element, _, length = _TRIPLE.unpack(body)
            return program.array_type(self._build(program, element), length)
        if kind in (STRUCT, UNION):
            members = [self._member(program, *member) for member in _TRIPLE.iter_unpack(body)]
            return (program.struct_type if kind == STRUCT else program.union_type)(name or None, size, members)
        if kind == ENUM:
            signed = bool(info & _KIND_FLAG)
            pairs = struct.iter_unpack("<Ii" if signed else "<II", body)
            values = [TypeEnumerator(self._name(label), value) for label, value in pairs]
            return program.enum_type(name or None, program.int_type("int", size, signed), values)
        if kind == ENUM64:
            return program.int_type("long", size, bool(info & _KIND_FLAG))
        if kind in (TYPEDEF, VOLATILE, CONST, RESTRICT, TYPE_TAG):
            # These keep the number of the type that they wrap where others keep a size.
            return self._build(program, size)
        return program.void_type()

    def _member(self, program: Program, name: int, number: int, place: int) -> TypeMember:
        # Built on demand, or one task_struct would pull in most of the kernel's types.
        value = partial(self._absent, program, number, place >> 24)
        return TypeMember(value, self._name(name) or None, place & 0xFFFFFF)

    def _absent(self, program: Program, number: int, bits: int) -> Object:
        return Object(program, self._build(program, number), bit_field_size=bits or None)
