package hostlist_test

import (
	"testing"

	"github.com/softib/softib/internal/config/configtest"
	"github.com/softib/softib/internal/config/hostlist"
)

func TestCompress(t *testing.T) {
	configtest.Equal(t, "list", hostlist.Compress([]string{"a", "n08", "n09", "n10", "n12", "x9", "x10", "y1"}), "a,n[08-10,12],x[9-10],y1")
}
