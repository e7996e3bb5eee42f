"""`hold` puts a named tuple behind a pointer, whose fields are read as the tuple's are.

numba spells a tuple out at every call, scalar by scalar, and counts a reference to each of its
arrays. For large tuples that is a third of the compile time. A StructRef would do, but a
`lean` function cannot read one.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.types.misc import MemInfoPointer
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Held(types.Type):
    """The type of a held tuple."""

    def __init__(self, whole: Any) -> None:
        self.whole = whole
        super().__init__(f"Held({whole})")


@register_model(Held)
class _Model(models.StructModel):
    def __init__(self, manager: Any, kind: Held) -> None:
        members = [("owner", MemInfoPointer(types.voidptr)), ("address", types.voidptr)]
        super().__init__(manager, kind, members)


def _typed(context: Any, builder: Any, address: Any, whole: Any) -> Any:
    return builder.bitcast(address, context.get_value_type(whole).as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Held

    def generic_resolve(self, kind: Held, name: str) -> Any:
        return kind.whole[kind.whole.fields.index(name)]


@lower_getattr_generic(Held)
def _read(context: Any, builder: Any, kind: Held, value: Any, name: str) -> Any:
    place = kind.whole.fields.index(name)
    whole = _typed(context, builder, builder.extract_value(value, 1), kind.whole)
    field = builder.load(cgutils.gep_inbounds(builder, whole, 0, place))
    # A field never changes, so its load can be moved out of a loop that writes to arrays.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return impl_ret_borrowed(context, builder, kind.whole[place], field)


def _releaser(context: Any, module: Any, whole: Any) -> Any:
    """Return the function that lets go of the tuple's arrays when its last holder has gone."""
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, cgutils.intp_t, cgutils.voidptr_t])
    function = ir.Function(module, shape, module.get_unique_name("release"))
    function.linkage = "internal"
    builder = ir.IRBuilder(function.append_basic_block())
    address = _typed(context, builder, function.args[0], whole)
    context.nrt.decref(builder, whole, builder.load(address))
    builder.ret_void()
    return function


@intrinsic
def hold(_: Any, whole: Any) -> Any:
    """Return a named tuple as a `Held`. Only kernels can call this."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = context.get_abi_sizeof(context.get_value_type(whole))
        held = cgutils.create_struct_proxy(signature.return_type)(context, builder)
        held.owner = context.nrt.meminfo_alloc_dtor(
            builder, cgutils.intp_t(size), _releaser(context, builder.module, whole)
        )
        held.address = context.nrt.meminfo_data(builder, held.owner)
        context.nrt.incref(builder, whole, args[0])
        builder.store(args[0], _typed(context, builder, held.address, whole))
        # The address passes through an empty barrier, so that no load moves above that store.
        same = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t])
        held.address = builder.asm(same, "", "=r,0,~{memory}", [held.address], side_effect=True)
        return held._getvalue()

    return Held(whole)(whole), write
