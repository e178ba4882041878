package cli

import (
	"github.com/spf13/cobra"
	clientdiscovery "k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/internal/tree"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
)

func treeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tree NAME | tis/NAME",
		Short: "Show the objects, child instances and health of an instance or a set",
		Example: `  $0 tree shop -n storefront
  $0 tree tis/baseline -n platform`,
	}
	cluster := bindCluster(command)
	cluster.takesName(command, instanceKind, setKind)
	command.RunE = func(_ *cobra.Command, args []string) error {
		config, kind, key, err := cluster.locate(args, instanceKind, setKind)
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
		root, err := reader.Read(command.Context(), v2alpha1.GroupVersion.WithKind(kind.kind), key)
		if err == nil {
			root.Print(terminal.New(command.OutOrStdout()))
		}
		return err
	}
	return command
}
