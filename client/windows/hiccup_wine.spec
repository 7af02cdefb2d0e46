@ cdecl -norelay hiccup_wine_calls(int64 str)
