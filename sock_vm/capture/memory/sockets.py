"""Which open files are listening sockets."""

from sock_vm.capture.memory.ram import Ram, c_text, text
from sock_vm.capture.memory.shapes import OpenFile, Socket, UnixAddress

_UNIX, _INET, _INET6 = 1, 2, 10
_STREAM, _DATAGRAM = 1, 2
_TCP, _UDP, _MULTIPATH_TCP = 6, 17, 262
_UNCONNECTED, _LISTENING = 7, 10
_MAX_UNIX_NAME = 108


def listener(ram: Ram, file_address: int) -> str:
    """Such as tcp:8080, udp:53, unix:/run/x or unix:@abstract. Empty for any other file."""
    file = ram.get(OpenFile, file_address)
    if file.f_op != ram.symbols["socket_file_ops"] or not (address := ram.pointer(file.private_data, "socket.sk")):
        return ""
    socket = ram.get(Socket, address)
    if socket.family == _UNIX and socket.state == _LISTENING:
        return f"unix:{_unix_name(ram, ram.pointer(address, 'unix_sock.addr'))}"
    if socket.family in (_INET, _INET6):
        if (socket.sk_type, socket.state) == (_STREAM, _LISTENING) and socket.sk_protocol in (_TCP, _MULTIPATH_TCP):
            return f"tcp:{socket.port}"
        if (socket.sk_type, socket.state, socket.sk_protocol) == (_DATAGRAM, _UNCONNECTED, _UDP) and socket.port:
            return f"udp:{socket.port}"
    return ""


def _unix_name(ram: Ram, address: int) -> str:
    # The length counts the two bytes of the address family.
    length = min(ram.get(UnixAddress, address).len - 2, _MAX_UNIX_NAME)
    raw = ram.read(address + ram.offsets["unix_address.name[0].sun_path"], length)
    return text(raw.replace(b"\0", b"@")) if raw.startswith(b"\0") else c_text(raw)
