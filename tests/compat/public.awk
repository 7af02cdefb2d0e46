# awk -f public.awk FILE.cs... FILE.rs...: prints each public declaration of the bindings on a line,
# after its language and the type that holds it.

function show(text) { print language, scope (scope ? ": " : "") text }

FNR == 1 {
    language = FILENAME ~ /\.cs$/ ? "C#" : "Rust"
    margin = language == "C#" ? "    " : ""
    scope = attributes = ""
    is_hidden = is_enum = 0
}
/^ *(\/\/|$)/ { next }

{
    is_outer = $0 ~ "^" margin "[^ ]"
    text = $0
    sub(/^ +/, "", text)
    sub(/ *(=>.*|[{,;])$/, "", text)
}
is_outer && text ~ /^#?\[/ {
    attributes = attributes text " "
    next
}

language == "C#" && text ~ /^namespace/ { namespace = $2 }

is_outer && text != "" {
    scope = ""
    is_hidden = text !~ /^(pub|public|impl) /
    is_enum = text ~ / enum /
    if (!is_hidden && text !~ /^impl [A-Za-z]+$/)
        show((language == "C#" ? namespace ": " : "") attributes text)
    for (i = 1; i < NF; i++)
        if ($i ~ /^(class|struct|enum|impl)$/) scope = $(i + 1)
    attributes = ""
    next
}

!is_hidden && scope && text != "" && (is_enum || text ~ /^(pub|public) /) { show(text) }
