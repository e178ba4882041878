package webhook

import (
	"fmt"
	"strings"
)

// DeniedByStrict reports whether the strict webhook refused a request. The API server gives a webhook's
// refusal no code of its own, and names the webhook only in its message.
func DeniedByStrict(err error) bool {
	return strings.Contains(err.Error(), fmt.Sprintf("admission webhook %q denied", strictWebhook))
}
