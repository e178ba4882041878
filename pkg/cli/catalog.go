package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/cli/internal/catalog"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
)

func listCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "list",
		Short: "Show the Templates that serve a namespace",
		Args:  cobra.NoArgs,
		Example: `  $0 list -n storefront
  $0 list -n storefront --catalog platform`,
	}
	newFinder := bindFinder(command)
	command.RunE = func(*cobra.Command, []string) error {
		finder, err := newFinder()
		if err != nil {
			return err
		}
		entries, err := finder.List(command.Context())
		if len(entries) > 0 {
			catalog.PrintList(command.OutOrStdout(), entries)
		} else if err == nil {
			fmt.Fprintf(command.ErrOrStderr(), "Found no Template that serves namespace %s.\n", finder.Namespace)
		}
		return err
	}
	return command
}

func explainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show a Template's kind, parameters, outputs and versions, or an instance to start from",
		Example: `  $0 explain web-app -n storefront
  $0 explain web-app -n storefront --catalog platform -o yaml >instance.yaml`,
	}
	output := command.Flags().StringP("output", "o", "", "yaml prints an instance to start from, or an object of the kind that the Template publishes")
	complete(command, "output", cobra.FixedCompletions([]string{"yaml"}, cobra.ShellCompDirectiveNoFileComp))
	newFinder := bindFinder(command)
	command.ValidArgsFunction = completeServing(newFinder)
	command.RunE = func(_ *cobra.Command, args []string) error {
		_, name, _ := parseName(args, []namedKind{templateKind})
		if name == "" {
			return fmt.Errorf("give the name of one Template, and its namespace with --catalog; see %s --help", command.CommandPath())
		}
		if *output != "" && *output != "yaml" {
			return fmt.Errorf("--output is %q; expected yaml", *output)
		}
		finder, err := newFinder()
		if err != nil {
			return err
		}
		entry, err := finder.Get(command.Context(), name)
		if err != nil {
			return err
		}
		if *output == "" {
			catalog.Explain(command.OutOrStdout(), entry.Template)
			return nil
		}
		manifest, blanks, err := catalog.Starter(entry.Template, finder.Namespace)
		fmt.Fprint(command.OutOrStdout(), manifest)
		if warning := catalog.Unpublished(entry.Template); warning != "" {
			finder.Warn(warning)
		}
		if len(blanks) > 0 {
			finder.Warn("before you apply it, fill in " + strings.Join(blanks, ", "))
		}
		return err
	}
	return command
}

// bindFinder adds the flags that say for which namespace to look, and where.
func bindFinder(command *cobra.Command) func() (catalog.Finder, error) {
	catalogs := command.Flags().StringSlice("catalog", nil, "`namespaces` to look in, beside your own; by default all or, if you may not list those, "+
		catalog.DefaultNamespace+" and the ones that your instances use")
	cluster := bindCluster(command)
	command.Flag("namespace").Usage = "your namespace, in which you would make an instance"
	complete(command, "catalog", cluster.completeNames(corev1.SchemeGroupVersion.WithResource("namespaces"), false))
	return func() (catalog.Finder, error) {
		finder := catalog.Finder{Catalogs: *catalogs, Warn: terminal.New(command.ErrOrStderr()).Warn}
		for _, name := range finder.Catalogs {
			if len(validation.IsDNS1123Label(name)) > 0 {
				return finder, fmt.Errorf("--catalog has %q; expected the name of a namespace", name)
			}
		}
		config, err := cluster.connect()
		if err != nil {
			return finder, err
		}
		if finder.Namespace, err = cluster.namespace(); err != nil {
			return finder, err
		}
		finder.Client, err = typedClient(config, client.Options{})
		return finder, err
	}
}

// completeServing offers the names that list would show.
func completeServing(newFinder func() (catalog.Finder, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		finder, err := newFinder()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		finder.Warn = func(string) {}
		entries, _ := finder.List(command.Context()) // What cannot be listed is not offered.
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name, prefix) {
				names = append(names, entry.Name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
