#!/usr/bin/env bash
# Times `caddy robots audit` beside GoAccess, on Caddy's JSON, and on a log ten times as long.
#
#   bench/audit.sh CADDY [OTHER_CADDY]
#
# With a second build, it also compares the two on each log of the usual length.
# Needs goaccess, GNU time, and 1.8 GB of disk. ROUNDS and LOG_LINES shorten a trial.
set -euo pipefail
export LC_ALL=C

caddy=${1:?usage: bench/audit.sh CADDY [OTHER_CADDY]}
other=${2:-}
rounds=${ROUNDS:-3}
lines=${LOG_LINES:-1000000}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/robots.txt" <<'END'
User-agent: GPTBot
Disallow: /

User-agent: *
Disallow: /search
Disallow: /account/
Disallow: /*?sort=
Crawl-delay: 5
END

# generate MIX LINES writes a combined log. A "usual" one is 70% browsers, with 20,000 addresses and
# 30,000 paths. In a "different" one every line is a violation, with an address and a path of its own.
# A "flood" has those too, but most lines come from browsers, ask for commits that no rule lists, and have a duration.
generate() {
	awk -v mix="$1" -v lines="$2" 'BEGIN {
		srand(1)
		bots = split("Googlebot/2.1 bingbot/2.0 GPTBot/1.2 ClaudeBot/1.0 AhrefsBot/7.0 SampleBot/1.0", bot, " ")
		folders = split("/blog/ /blog/ /img/ /shop/ /search?q= /account/ /list?sort=", folder, " ")
		for (i = 0; i < lines; i++) {
			agent = "Mozilla/5.0 (compatible; " bot[1 + int(rand() * bots)] "; +https://bot.example/)"
			browser = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/"
			if (mix == "different") {
				host = i
				path = "/account/" i
			} else if (mix == "flood") {
				host = i
				path = sprintf("/user%d/repo%d/blame/commit/%032d%08x/src/main.go", rand() * 300, rand() * 20, rand() * 1e9, i)
				took = sprintf(" %.3f", rand())
				if (rand() < 0.7)
					agent = browser "141.0.0.0 Safari/537.36"
			} else {
				host = int(rand() * rand() * 20000)
				path = folder[1 + int(rand() * folders)] int(rand() * rand() * 5000)
				if (rand() < 0.7)
					agent = browser (100 + host % 40) ".0." (host % 25) ".0 Safari/537.36"
			}
			t = int(i / 10)
			printf "2001:db8:%x:%x::1 - - [%02d/Mar/2026:%02d:%02d:%02d +0000] \"GET %s HTTP/1.1\" 200 %d \"-\" \"%s\"%s\n",
				int(host / 65536), host % 65536, 1 + int(t / 86400), int(t / 3600) % 24, int(t / 60) % 60, t % 60,
				path, 500 + i % 9000, agent, took
		}
	}'
}

# as_json turns a generated log into Caddy's, with the headers of a real visit over HTTPS.
as_json() {
	awk -F'"' '{
		split($1, origin, " "); split($2, request, " "); split($3, answer, " ")
		headers = "\"Accept\":[\"*/*\"],\"Accept-Encoding\":[\"gzip, br\"]"
		if ($6 ~ /Chrome/)
			headers = "\"Accept\":[\"text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8\"]," \
				"\"Accept-Language\":[\"en-US,en;q=0.9\"],\"Accept-Encoding\":[\"gzip, deflate, br, zstd\"]," \
				"\"Sec-Ch-Ua\":[\"\\\"Chromium\\\";v=\\\"141\\\", \\\"Not?A_Brand\\\";v=\\\"8\\\"\"],\"Sec-Ch-Ua-Mobile\":[\"?0\"]," \
				"\"Sec-Fetch-Dest\":[\"document\"],\"Sec-Fetch-Mode\":[\"navigate\"],\"Sec-Fetch-Site\":[\"same-origin\"]," \
				"\"Referer\":[\"https://example.com/\"]"
		printf "{\"level\":\"info\",\"ts\":%.6f,\"logger\":\"http.log.access.log0\",\"msg\":\"handled request\"," \
			"\"request\":{\"remote_ip\":\"%s\",\"remote_port\":\"50000\",\"client_ip\":\"%s\",\"proto\":\"HTTP/2.0\",\"method\":\"GET\"," \
			"\"host\":\"example.com\",\"uri\":\"%s\",\"headers\":{\"User-Agent\":[\"%s\"],%s}," \
			"\"tls\":{\"resumed\":false,\"version\":772,\"cipher_suite\":4865,\"proto\":\"h2\",\"server_name\":\"example.com\"}}," \
			"\"bytes_read\":0,\"user_id\":\"\",\"duration\":%.9f,\"size\":%d,\"status\":200,\"resp_headers\":{\"Server\":[\"Caddy\"]," \
			"\"Alt-Svc\":[\"h3=\\\":443\\\"; ma=2592000\"],\"Content-Type\":[\"text/html; charset=utf-8\"],\"Vary\":[\"Accept-Encoding\"]}}\n",
			1772323200 + NR / 10, origin[1], origin[1], request[2], $6, headers, rand() * rand(), answer[2]
	}'
}

# measure NAME COMMAND... appends "wall-seconds CPU-seconds MiB" to the file NAME.
measure() {
	local name=$1 status=0
	shift
	command time -q -f '%e %U %S %M' -o "$work/time" "$@" >/dev/null 2>"$work/stderr" || status=$?
	# An audit that finds violations exits 1.
	if [[ $status != 0 && ($status != 1 || $name == goaccess) ]]; then
		cat "$work/stderr" >&2
		exit "$status"
	fi
	awk '{ print $1, $2 + $3, $4 / 1024 }' "$work/time" >>"$work/$name"
}

# figures NAME COLUMN prints the median, least and greatest.
figures() {
	cut -d' ' -f"$2" "$work/$1" | sort -g |
		awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2, v[1], v[NR] }'
}

row() {
	echo "$(figures "$1" 1) $(figures "$1" 2) $(figures "$1" 3)" | awk -v title="$2" \
		'{ printf "%-34s wall %6.2f s (%.2f-%.2f)  CPU %6.2f s (%.2f-%.2f)  peak %.0f MiB\n", title, $1, $2, $3, $4, $5, $6, $9 }'
}

ratio() {
	echo "$(figures "$1" "$3") $(figures "$2" "$3")" | awk '{ printf "%.2f", $1 / $4 }'
}

audit=("$caddy" robots audit --robots "$work/robots.txt" --format json)
generate usual "$lines" >"$work/access.log"
as_json <"$work/access.log" >"$work/access.json"
generate different "$lines" >"$work/different.log"
generate flood "$lines" >"$work/flood.log"
# The same three lines of nearly 1 MB, as 96 logs that must be open together.
generate flood 3 | awk '{ for (pad = "x"; length(pad) < 1000000; ) pad = pad pad; sub(/main.go/, substr(pad, 1, 1000000)); print }' >"$work/wide.log"
mapfile -t wide < <(yes "$work/wide.log" | head -96)

declare -A logs=([usual]=access.log [json]=access.json [different]=different.log [flood]=flood.log)
for ((round = 0; round < rounds; round++)); do
	for name in usual json different flood; do
		measure "$name" "${audit[@]}" "$work/${logs[$name]}"
		if [[ $other ]]; then
			measure "other-$name" "$other" "${audit[@]:1}" "$work/${logs[$name]}"
		fi
	done
	measure goaccess goaccess "$work/access.log" --no-global-config --log-format=COMBINED --no-progress -o "$work/out.json"
	measure wide "${audit[@]}" "${wide[@]}"
done
for name in different flood; do
	generate "$name" $((10 * lines)) | measure "long-$name" "${audit[@]}" -
done

echo "Medians (least-greatest) of $rounds rounds"
for name in usual json different flood; do
	row "$name" "audit, $lines lines, $name"
	if [[ $other ]]; then
		echo "  This build takes $(ratio "$name" "other-$name" 1) times as long as the other, and $(ratio "$name" "other-$name" 2) times the CPU."
	fi
done
row goaccess "GoAccess, $lines lines, usual"
echo "  GoAccess takes $(ratio goaccess usual 1) times as long, and $(ratio goaccess usual 2) times the CPU."
row wide "audit, 96 logs with lines of 1 MB"
echo "One round through a pipe, whose wall time includes the generator"
for name in different flood; do
	row "long-$name" "audit, $((10 * lines)) lines, $name"
done
