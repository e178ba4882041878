// Command bench measures bin/template-operator on a real control plane, for `make bench`. It prints
// Markdown, and fails only if the operator does not do the work. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

type scenario func(context.Context, *rig) error

var scenarios = map[string]scenario{
	"fleet":      fleetOf(goTemplate),
	"staged":     fleetOf(staged),
	"helm3":      fleetOf(chart("v3")),
	"helm4":      fleetOf(chart("v4")),
	"kind":       typedFleet,
	"bare":       bare,
	"set":        setOf(nil),
	"staged-set": setOf(&v2alpha1.RolloutSpec{}),
	"fan-out":    fanOut,
	"secrets":    unrelatedSecrets,
	"strict":     strictLatency,
	"runaway":    runaways,
	"hanging":    hangingWebhook,
	"sources":    distinctSources,
}

type options struct {
	instances, tenants, namespaces, secrets int
	verbose                                 bool
	managerFlags                            []string
}

func main() {
	names := slices.Sorted(maps.Keys(scenarios))
	var o options
	chosen := flag.String("run", "fleet,kind,hanging,set", "scenarios, separated by commas, or all: "+strings.Join(names, ", "))
	flag.IntVar(&o.instances, "n", 1000, "instances in a fleet")
	flag.IntVar(&o.tenants, "tenants", 20, "namespaces that a fleet is spread over")
	flag.IntVar(&o.namespaces, "namespaces", 5000, "namespaces of a set, and of the fan-out")
	flag.IntVar(&o.secrets, "secrets", 15000, "unrelated Secrets")
	flag.BoolVar(&o.verbose, "v", false, "list each phase's requests by verb and resource")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: bench [options] [-- flags for the manager]")
		flag.PrintDefaults()
	}
	flag.Parse()
	o.managerFlags = flag.Args()
	if *chosen != "all" {
		names = strings.Split(*chosen, ",")
	}
	if err := runAll(names, o); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runAll(names []string, o options) error {
	if min(o.instances, o.tenants, o.namespaces, o.secrets) < 1 {
		return fmt.Errorf("-n, -tenants, -namespaces and -secrets must be at least 1")
	}
	for _, name := range names {
		if scenarios[name] == nil {
			return fmt.Errorf("there is no scenario %q; -h lists them", name)
		}
	}
	ctx, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	for _, name := range names {
		fmt.Printf("\n## %s\n\n| Measure | Result |\n|---|---|\n", name)
		if err := withRig(ctx, o, scenarios[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// row prints one result.
func row(measure, format string, values ...any) {
	fmt.Printf("| %s | %s |\n", measure, fmt.Sprintf(format, values...))
}
