# Joins the C files named on the command line, and the project's headers that they include, into
# one file that needs nothing but libc.

function emit(path,    line, words) {
    if (path in emitted)
        return
    emitted[path] = 1
    print "\n/* ======== " path " ======== */"
    while ((getline line < path) > 0) {
        if (split(line, words, "\"") == 3 && words[1] == "#include ")
            emit(words[2])
        else if (line == "#include <hiccup_dt.h>")
            emit("client/include/hiccup_dt.h")
        else
            print line
    }
}

BEGIN {
    print "/*"
    print " * hiccup's differential timer " version " in one file, generated from client/dt/."
    print " * Compile it as C along with the game; hiccup_dt.h declares its calls.\n *"
    while ((getline line < "LICENSE") > 0)
        print " *" (line == "" ? "" : " " line)
    print " */"
    print "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif"
    print "#undef HICCUP_DT_FLOATS /* both types are always there */"
    print "#define DT_INTERNAL static"
    print "#pragma GCC diagnostic ignored \"-Wpedantic\" /* C11 and builtins, whatever -std says */"
    print "#pragma GCC diagnostic ignored \"-Wunused-function\" /* helpers of the headers */"
    emit("client/include/hiccup_dt.h")
    print "\n#ifndef HICCUP_DT_DISABLE"
    for (i = 1; i < ARGC; i++)
        emit(ARGV[i])
    print "\n#endif"
}
