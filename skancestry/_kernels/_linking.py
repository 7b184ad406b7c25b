"""Compile a loop together with the loops that it calls, as one unit.

numba optimises each function and makes machine code of it, with a wrapper for calls from Python.
It then does both again within each caller, and each caller's caller. Here a function that a loop
calls is only translated to LLVM's language. The loop that Python calls is optimised once, with
those functions private to it, so that LLVM can also drop the arguments that they never read.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler, registry, types
from numba.core.imputils import lower_constant
from numba.extending import models, register_model


class _CalledCode(codegen.JITCodeLibrary):
    """Code that is only ever linked into a caller's."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeLoop(codegen.JITCodeLibrary):
    """The code of a loop that Python calls, with all that it calls in turn."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _CalledFlags(compiler.Flags):
    """The options of a loop that another calls."""

    def copy(self) -> Any:
        """The options for NumPy's functions within it, which numba compiles once for each set."""
        usual: Any = compiler.Flags(self)
        usual.no_compile = usual.no_cpython_wrapper = usual.forceinline = False
        return usual


class WholeLoopCompiler(compiler.Compiler):
    """numba's compiler, for the loops that Python calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _WholeLoop(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _CalledLoop(types.Dispatcher):
    """The type that a `Loop` has within other loops."""

    dispatcher: Any

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        parameters, args = self.dispatcher.fold_argument_types(args, kws)
        # A constant argument needs no version of its own.
        args = tuple(types.unliteral(each) for each in args)
        return self.dispatcher.as_called(args).signature.replace(pysig=parameters)

    def get_impl_key(self, sig: Any) -> Any:
        return self.dispatcher.as_called(sig.args).fndesc


register_model(_CalledLoop)(models.OpaqueModel)


@lower_constant(_CalledLoop)
def _no_value(context: Any, builder: Any, kind: Any, loop: Any) -> Any:
    """A call is resolved by the type alone."""
    return context.get_dummy_value()


class Loop(registry.CPUDispatcher):
    """A compiled function, which Python and other loops may both call."""

    targetctx: Any

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=WholeLoopCompiler)
        self._called: dict[tuple[Any, ...], Any] = {}

    def __reduce__(self) -> Any:
        """Pickle it by name, so that another process takes its own, with the cache on disk."""
        return self.py_func.__qualname__

    @property
    def _numba_type_(self) -> Any:
        return _CalledLoop(self)

    def as_called(self, args: tuple[Any, ...]) -> Any:
        """numba's result of compiling it for another loop, which passes these types."""
        flags: Any = _CalledFlags()
        self.targetdescr.options.parse_as_flags(flags, self.targetoptions)
        flags.no_compile = flags.no_cpython_wrapper = True
        # A loop that does not set fastmath takes its caller's.
        key = args, bool(flags.fastmath)
        if key not in self._called:
            library = _CalledCode(self.targetctx.codegen(), self.py_func.__qualname__)
            contexts = self.typingctx, self.targetctx
            result = compiler.compile_extra(
                *contexts, self.py_func, args, None, flags, locals={}, library=library
            )
            self.targetctx.insert_user_function(result.fndesc, result.fndesc, [library])
            self._called[key] = result
        return self._called[key]
