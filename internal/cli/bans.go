package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/base/clientip"
	"github.com/caddyrobotsenforce/caddy-robots-enforce/internal/observe/adminapi"
)

func bansCommand(admin Admin) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "bans [--add ADDRESS [--for DURATION] | --lift ADDRESS]",
		Short:   "List the bans in force, add one, or lift some",
		Example: "  caddy robots bans --add 203.0.113.7 --for 12h\n  caddy robots bans --lift 2001:db8::/48",
		Args:    cobra.NoArgs,
	}
	call := addAdminFlags(cmd, admin)
	flags := cmd.Flags()
	add := flags.String("add", "", "ban this `address`")
	duration := flags.String("for", "1h", "how long the ban from --add lasts, as a `duration` such as 30m or 7d")
	lift := flags.String("lift", "", "end the ban on this `address`, or all bans in this prefix")
	cmd.MarkFlagsMutuallyExclusive("add", "lift")

	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case flags.Changed("add"):
			return addBan(call, *add, *duration)
		case flags.Changed("for"):
			return errors.New("--for needs --add ADDRESS")
		case flags.Changed("lift"):
			return liftBans(call, *lift)
		}
		return show(call, http.MethodGet, adminapi.BansPath, writeBans)
	}
	return cmd
}

func addBan(call *adminCall, text, duration string) error {
	address, err := clientip.ParseNetwork(text)
	if err != nil {
		return fmt.Errorf("--add: %w", err)
	}
	path := adminapi.BansPath + "/" + address.String() + "?" + url.Values{adminapi.BanFor: {duration}}.Encode()
	return show(call, http.MethodPost, path, func(w io.Writer, answer adminapi.Banned) {
		writeRow(w, fmt.Sprintf("Banned %s until %s.", answer.Banned.Address, answer.Banned.Until.Format(time.RFC3339)))
	})
}

func liftBans(call *adminCall, text string) error {
	span, err := clientip.ParseSpan(text)
	if err != nil {
		return fmt.Errorf("--lift: %w", err)
	}
	return show(call, http.MethodDelete, adminapi.BansPath+"/"+span.String(), func(w io.Writer, answer adminapi.Lifted) {
		if _, single := span.Single(); single {
			writeRow(w, fmt.Sprintf("Lifted the ban on %s.", answer.Lifted))
		} else {
			writeRow(w, fmt.Sprintf("Lifted the bans in %s: %d in all.", answer.Lifted, answer.Count))
		}
	})
}

func writeBans(w io.Writer, answer adminapi.Bans) {
	if len(answer.Bans) == 0 {
		writeRow(w, "Nobody is banned.")
		return
	}
	writeRow(w, "ADDRESS", "REASON", "UNTIL", "BOT", "REQUEST")
	for _, b := range answer.Bans {
		writeRow(w, b.Address.String(), b.Reason.String(), b.Until.Format(time.RFC3339), b.Bot, b.Host+b.URI)
	}
}
