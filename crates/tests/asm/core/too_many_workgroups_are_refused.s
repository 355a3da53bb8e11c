;! groups 65535, 65535, 65535
;! error the number of w
