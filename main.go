// Command template-operator stamps Kubernetes resources across tenants.
package main

import (
	"os"

	"github.com/templateoperator/template-operator/controllers/manager"
	"github.com/templateoperator/template-operator/pkg/cli"
)

func main() {
	os.Exit(cli.Main(manager.Command))
}
