# Turns the kernel file INPUT into the C file OUTPUT, which defines the QnSource qn_cl_NAME.
get_filename_component(file "${INPUT}" NAME)
get_filename_component(name "${INPUT}" NAME_WE)
file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
string(REGEX REPLACE "(0x0a,)" "\\1\n" bytes "${bytes}")
file(WRITE "${OUTPUT}" "#include \"device/device.h\"
static const unsigned char text[] = {\n${bytes}0};
const QnSource qn_cl_${name} = {\"${file}\", (const char *)text};
")
