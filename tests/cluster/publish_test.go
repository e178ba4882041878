//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/templateoperator/template-operator/tests/framework"
)

func TestPublish(t *testing.T) {
	const version = "1.2.3-rc.1"
	term, registry := openTerminal(t), testRegistry(t)
	term.publish(registry, version)
	image, catalog := registry+"/template-operator:"+version, registry+"/template-operator-catalog:"+version

	assert.Contains(t, term.read("dist/install.yaml"), "image: "+image+"\n")
	assert.Contains(t, term.read("dist/olm/subscription.yaml"), "image: "+catalog+"\n")
	assert.Contains(t, term.run("helm template x oci://"+registry+"/charts/template-operator ${PLAIN_HTTP:+--plain-http} --version "+version), image)

	// opm pulls both images.
	const render = "opm render --output yaml ${PLAIN_HTTP:+--use-http} "
	bundle := registry + "/template-operator-bundle:" + version
	offered := term.run("mkdir pulled\n" + render + catalog + " >pulled/catalog.yaml\nopm validate pulled\ncat pulled/catalog.yaml")
	for _, want := range []string{"name: template-operator.v" + version, "skipRange: <" + version, "image: " + bundle} {
		assert.Contains(t, offered, want+"\n")
	}
	assert.Contains(t, term.run(render+bundle), "image: "+image+"\n")

	ns := newNamespace(t)
	kubectl(t, "run version --restart=Never -n "+ns.Name+" --image="+image+" -- version")
	kubectl(t, "run catalog --restart=Never -n "+ns.Name+" --image="+catalog)
	for pod, want := range map[string]string{"version": "v" + version + " ", "catalog": "serving registry"} {
		framework.Eventually(t, func() error {
			if log, _ := framework.Cluster.TryKubectl("", "logs", pod, "-n", ns.Name); !strings.Contains(log, want) { // An error lacks it too.
				return fmt.Errorf("the log of %s lacks %q: %s", pod, want, log)
			}
			return nil
		})
	}
}
