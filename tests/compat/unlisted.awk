# awk -f unlisted.awk LIST DWARF: prints each of hiccup's struct members and enumerators that is in
# the output of `readelf --debug-dump=info`, but not in a list of layouts.

FNR == NR {
    if ($1 == "struct") type = $2
    else if ($1 $2 == "//Unpinned:") for (i = 3; i <= NF; i++) unpinned[$i] = 1
    else listed[$2 == "=" ? $1 : type "." $1] = 1
    next
}

/Abbrev Number/ {
    tag = $NF
    if ($1 ~ /^<1>/) type = ""
}
$2 != "DW_AT_name" { next }
tag ~ /_(structure|enumeration)_type/ { type = $NF }
type !~ /^(hiccup|proto|profile|linux_calls)/ || type in unpinned { next }

tag ~ /_member/ && $NF !~ /^reserved/ && !((type "." $NF) in listed) { print type "." $NF }
tag ~ /_enumerator/ && !($NF in listed) && !($NF in unpinned) { print $NF }
