# The interpreter exports no table of instruction names, and importing `dis` at run time would change
# the program being traced. So the table is made here, by the interpreter being built for.
if(REFSCOPE_EXTENSION)
  execute_process(COMMAND ${Python_EXECUTABLE} -I -c [[
import dis, opcode
caches = opcode._inline_cache_entries
for name in dis._all_opname[:256]:
    plain = name if name == "INSTRUMENTED_LINE" else name.removeprefix("INSTRUMENTED_")
    plain = dis.deoptmap.get(plain, plain)
    size = caches[dis.opmap.get(plain, 0)] if isinstance(caches, list) else caches.get(plain, 0)
    number = dis.opmap.get(plain, 0)
    jumps_forward = number in dis.hasjrel and "BACKWARD" not in plain
    ends_block = plain.startswith(("JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_V", "RETURN_C", "RAISE", "RERAISE"))
    print(f'{{"{plain}", {size}, {number}, {jumps_forward:d}, {ends_block:d}}},')
]] OUTPUT_VARIABLE instructions COMMAND_ERROR_IS_FATAL ANY)
  file(CONFIGURE OUTPUT generated/instructions.inc CONTENT "${instructions}" @ONLY)
  target_include_directories(_native PRIVATE ${PROJECT_BINARY_DIR}/generated)
endif()
