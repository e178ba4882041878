// Package cli holds the commands of the template-operator binary.
package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/version"
)

const (
	workerCommand = "render-worker"
	envPrefix     = "TEMPLATE_OPERATOR_"
)

// Main runs the command line and returns the exit code.
func Main() int {
	root := &cobra.Command{
		Use:          "template-operator",
		Short:        "Stamp Kubernetes resources across tenants",
		SilenceUsage: true,
	}
	root.AddCommand(managerCommand(), &cobra.Command{
		Use:    workerCommand,
		Short:  "Render templates for the manager that started this process",
		Hidden: true,
		RunE:   func(*cobra.Command, []string) error { return render.ServeWorker(os.Stdin, os.Stdout) },
	})
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprintln(command.OutOrStdout(), version.String()) },
	})
	if root.Execute() != nil {
		return 1
	}
	return 0
}

// fromEnvironment sets each flag that was not given from its variable, since an OLM Subscription can
// set only those.
func fromEnvironment(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		name := envPrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value, ok := os.LookupEnv(name); ok && !flag.Changed {
			if err := flags.Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}
