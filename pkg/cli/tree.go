package cli

import (
	"github.com/spf13/cobra"
	clientdiscovery "k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/internal/tree"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
)

func treeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tree NAME | KIND/NAME",
		Short: "Show the objects, child instances and health of an instance, a typed object, a set or a Template",
		Example: `  $0 tree shop -n storefront
  $0 tree webapp/shop -n storefront
  $0 tree tis/baseline -n platform
  $0 tree tpl/web -n platform`,
	}
	cluster, kinds := bindCluster(command), []namedKind{instanceKind, setKind, templateKind, publishedKind}
	cluster.takesName(command, kinds...)
	command.RunE = func(_ *cobra.Command, args []string) error {
		config, kind, key, err := cluster.locate(args, kinds...)
		if err != nil {
			return err
		}
		var reader tree.Reader
		if reader.Client, err = dynamic.NewForConfig(config); err != nil {
			return err
		}
		served, err := clientdiscovery.NewDiscoveryClientForConfig(config)
		if err != nil {
			return err
		}
		if reader.Kinds, err = discovery.NewCatalog(served); err != nil {
			return err
		}
		gvk, _, err := kind.resolve(config)
		if err != nil {
			return err
		}
		root, err := reader.Read(command.Context(), gvk, key)
		if err == nil {
			root.Print(terminal.New(command.OutOrStdout()))
		}
		return err
	}
	return command
}
