package clientip

import (
	_ "embed"
	"net/netip"
	"slices"
	"sort"
	"strings"
)

// cloudflareText is the list published at https://www.cloudflare.com/ips/, in any order.
//
//go:embed cloudflare.txt
var cloudflareText string

var cloudflare = func() (sorted []netip.Prefix) {
	for text := range strings.FieldsSeq(cloudflareText) {
		sorted = append(sorted, netip.MustParsePrefix(text))
	}
	slices.SortFunc(sorted, netip.Prefix.Compare)
	return sorted
}()

func isCloudflare(ip netip.Addr) bool {
	after := sort.Search(len(cloudflare), func(i int) bool { return ip.Less(cloudflare[i].Addr()) })
	return after > 0 && cloudflare[after-1].Contains(ip)
}
