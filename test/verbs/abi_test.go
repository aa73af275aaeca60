//go:build linux

package verbs

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/softib/softib/internal/engine/node/adapter"
	"github.com/softib/softib/internal/linux/abi"
	"github.com/softib/softib/test/harness"
	"github.com/softib/softib/verbs"
)

// These tests hold package abi to the installed C headers, as the compiler describes them in DWARF.

var (
	kernelHeaders = []string{
		"rdma/ib_user_verbs.h", "rdma/ib_user_ioctl_cmds.h", "rdma/ib_user_ioctl_verbs.h", "rdma/rdma_user_ioctl.h",
		"rdma/rdma_user_rxe.h", "rdma/mlx5-abi.h", "rdma/mlx5_user_ioctl_cmds.h", "rdma/mlx5_user_ioctl_verbs.h", "rdma/rdma_user_cm.h", "rdma/ib_user_mad.h",
		"rdma/rdma_netlink.h",
	}
	// libraryHeaders have the values that the kernel keeps out of its own.
	libraryHeaders = []string{"infiniband/verbs.h", "rdma/rdma_cma.h"}
)

// declarations are the structs and the enumerators of some headers.
type declarations struct {
	structs map[string]*dwarf.StructType
	values  map[string]int64
}

// declared compiles headers, with an enumerator for each of macros that they define.
func declared(t *testing.T, headers, macros []string, flags ...string) declarations {
	var source strings.Builder
	for _, h := range append([]string{"sys/socket.h"}, headers...) {
		fmt.Fprintf(&source, "#include <%s>\n", h)
	}
	for _, name := range macros {
		fmt.Fprintf(&source, "#ifdef %[1]s\nenum { macro_%[1]s = %[1]s };\n#endif\n", name)
	}
	path := filepath.Join(harness.TempDir(t), "headers.c")
	need(t, os.WriteFile(path, []byte(source.String()+"int main(void) {}\n"), 0o600))
	program, err := elf.Open(harness.Compile(t, "cc", append(flags, "-g", "-fno-eliminate-unused-debug-types", path)...))
	need(t, err)
	defer program.Close()
	data, err := program.DWARF()
	need(t, err)
	d := declarations{map[string]*dwarf.StructType{}, map[string]int64{}}
	for r := data.Reader(); ; {
		entry, err := r.Next()
		if need(t, err); entry == nil {
			return d
		}
		if entry.Tag != dwarf.TagStructType && entry.Tag != dwarf.TagEnumerationType {
			continue
		}
		described, err := data.Type(entry.Offset)
		need(t, err)
		switch described := described.(type) {
		case *dwarf.StructType:
			d.structs[described.StructName] = described
		case *dwarf.EnumType:
			for _, v := range described.Val {
				d.values[strings.TrimPrefix(v.Name, "macro_")] = v.Val
			}
		}
	}
}

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// abiScope returns what package abi declares.
func abiScope(t *testing.T) *types.Scope {
	paths, err := filepath.Glob("../../internal/linux/abi/*.go")
	need(t, err)
	var files []*ast.File
	set := token.NewFileSet()
	for _, path := range paths {
		file, err := parser.ParseFile(set, path, nil, 0)
		need(t, err)
		files = append(files, file)
	}
	pkg, err := (&types.Config{Importer: onlyUnsafe{}}).Check("abi", set, files, nil)
	need(t, err)
	return pkg.Scope()
}

type onlyUnsafe struct{}

func (onlyUnsafe) Import(string) (*types.Package, error) { return types.Unsafe, nil }

// libraryName turns the kernel's name for a value into that of libibverbs.
var libraryName = strings.NewReplacer("IB_UVERBS_", "IBV_", "IB_PATH_", "IBV_PATH_FLAG_", "IB_", "IBV_")

// unpublished matches the values that are in no header of Linux 6.1 or of rdma-core 65.
var unpublished = regexp.MustCompile(`^(RXE_UVERBS_ABI_VERSION|IB_UVERBS_DEVICE_(FLUSH_GLOBAL|ATOMIC_WRITE)|\w+_CMD_(RESOLVE_IB_SERVICE|WRITE_CM_EVENT))$`)

func TestConstantsAreThoseOfTheHeaders(t *testing.T) {
	t.Parallel()
	scope := abiScope(t)
	kernel := declared(t, kernelHeaders, scope.Names())
	library := declared(t, libraryHeaders, nil, "-I"+harness.RDMA65(t)+"/include")
	for _, name := range scope.Names() {
		ours, ok := scope.Lookup(name).(*types.Const)
		if !ok {
			continue
		}
		want, ok := kernel.values[name]
		for _, other := range []string{name, libraryName.Replace(name)} {
			if !ok {
				want, ok = library.values[other]
			}
		}
		switch got, _ := constant.Int64Val(ours.Val()); {
		case ok && got != want:
			t.Errorf("%s is %#x, want %#x", name, got, want)
		case !ok && !unpublished.MatchString(name):
			t.Errorf("%s is in no header", name)
		}
	}
}

// The adapter's values cross the device as they are.
func TestTheAdaptersValuesAreThoseOfLibibverbs(t *testing.T) {
	t.Parallel()
	values := declared(t, libraryHeaders, nil, "-I"+harness.RDMA65(t)+"/include").values
	ours := map[string]any{
		"WR_RDMA_WRITE": adapter.OpWrite, "WR_RDMA_WRITE_WITH_IMM": adapter.OpWriteImm, "WR_SEND": adapter.OpSend,
		"WR_SEND_WITH_IMM": adapter.OpSendImm, "WR_RDMA_READ": adapter.OpRead, "WR_ATOMIC_CMP_AND_SWP": adapter.OpCompareSwap,
		"WR_ATOMIC_FETCH_AND_ADD": adapter.OpFetchAdd, "WR_LOCAL_INV": adapter.OpLocalInvalidate, "WR_BIND_MW": adapter.OpBind,
		"WR_SEND_WITH_INV": adapter.OpSendInvalidate, "WR_FLUSH": adapter.OpFlush, "WR_ATOMIC_WRITE": adapter.OpAtomicWrite,
		"SEND_FENCE": adapter.Fence, "SEND_SIGNALED": adapter.Signaled, "SEND_SOLICITED": adapter.Solicited, "SEND_INLINE": adapter.Inline,
		"WC_SEND": adapter.DidSend, "WC_RDMA_WRITE": adapter.DidWrite, "WC_RDMA_READ": adapter.DidRead, "WC_COMP_SWAP": adapter.DidCompareSwap,
		"WC_FETCH_ADD": adapter.DidFetchAdd, "WC_BIND_MW": adapter.DidBind, "WC_LOCAL_INV": adapter.DidLocalInvalidate,
		"WC_FLUSH": adapter.DidFlush, "WC_ATOMIC_WRITE": adapter.DidAtomicWrite, "WC_RECV": adapter.DidRecv,
		"WC_RECV_RDMA_WITH_IMM": adapter.DidRecvImm, "WC_GRH": adapter.WithGRH, "WC_WITH_IMM": adapter.WithImm, "WC_WITH_INV": adapter.WithInvalidate,
		"ACCESS_LOCAL_WRITE": adapter.LocalWrite, "ACCESS_REMOTE_WRITE": adapter.RemoteWrite, "ACCESS_REMOTE_READ": adapter.RemoteRead,
		"ACCESS_REMOTE_ATOMIC": adapter.RemoteAtomic, "ACCESS_MW_BIND": adapter.MWBind, "ACCESS_ZERO_BASED": adapter.ZeroBased,
		"ACCESS_ON_DEMAND": adapter.OnDemand, "ACCESS_FLUSH_GLOBAL": adapter.FlushGlobal, "ACCESS_FLUSH_PERSISTENT": adapter.FlushPersistent,
		"MIG_MIGRATED": adapter.Migrated, "MIG_ARMED": adapter.Armed, "QPT_RC": adapter.RC, "QPT_UC": adapter.UC, "QPT_UD": adapter.UD,
		"QPT_XRC_SEND": adapter.XRCSend, "QPT_XRC_RECV": adapter.XRCRecv,
	}
	// These print as libibverbs names them.
	for s := adapter.Success; s <= adapter.Status(verbs.InvalidEECState); s++ {
		ours["WC_"+s.String()] = s
	}
	for s := adapter.Reset; s <= adapter.Error; s++ {
		ours["QPS_"+s.String()] = s
	}
	for e := verbs.EventCQError; e <= verbs.EventGIDChange; e++ {
		ours["EVENT_"+e.String()] = e
	}
	for m := adapter.AttrState; m <= adapter.AttrDestQP; m <<= 1 {
		ours[strings.TrimPrefix(m.String(), "IBV_")] = m
	}
	for name, value := range ours {
		if want, ok := values["IBV_"+name]; !ok || reflect.ValueOf(value).Uint() != uint64(want) {
			t.Errorf("IBV_%s is %d here; in the header it is %d, if it is there (%v)", name, value, want, ok)
		}
	}
}

// layouts gives the C types that each of ours stands for. After a dot comes a member. With a
// plus, C's goes on with what we neither read nor write.
var layouts = map[any]string{
	abi.RxeQueueBuf{}: "rxe_queue_buf", abi.RxeMminfo{}: "mminfo", abi.RxeCreateAHResp{}: "rxe_create_ah_resp",
	abi.RxeCreateQPResp{}: "rxe_create_qp_resp", abi.RxeCreateSRQResp{}: "rxe_create_srq_resp", abi.RxeSGE{}: "rxe_sge",
	abi.RxeDMAInfo{}: "rxe_dma_info", abi.RxeRecvWQE{}: "rxe_recv_wqe", abi.RxeSendWQE{}: "rxe_send_wqe",
	abi.RxeWRRDMA{}: "rxe_send_wr.wr.rdma", abi.RxeWRAtomic{}: "rxe_send_wr.wr.atomic", abi.RxeWRUD{}: "rxe_send_wr.wr.ud+",
	abi.RxeWRMW{}: "rxe_send_wr.wr.mw",

	abi.Mlx5AllocUcontextReq{}: "mlx5_ib_alloc_ucontext_req_v2", abi.Mlx5AllocUcontextResp{}: "mlx5_ib_alloc_ucontext_resp",
	abi.Mlx5CreateCQ{}: "mlx5_ib_create_cq", abi.Mlx5ResizeCQ{}: "mlx5_ib_resize_cq", abi.Mlx5CreateSRQ{}: "mlx5_ib_create_srq",
	abi.Mlx5CreateQP{}: "mlx5_ib_create_qp+",

	abi.Mlx5ClockInfo{}: "mlx5_ib_clock_info", abi.UverbsODPCaps{}: "ib_uverbs_odp_caps", abi.UverbsSGE{}: "ib_uverbs_sge",
	abi.UverbsReregMR{}: "ib_uverbs_rereg_mr", abi.UverbsReregMRResp{}: "ib_uverbs_rereg_mr_resp", abi.UverbsExModifyCQ{}: "ib_uverbs_ex_modify_cq",

	abi.UserMADHdr{}: "ib_user_mad_hdr", abi.UserMADRegReq{}: "ib_user_mad_reg_req", abi.UserMADRegReq2{}: "ib_user_mad_reg_req2",

	abi.UcmaCmdHdr{}: "rdma_ucm_cmd_hdr", abi.UcmaCreateID{}: "rdma_ucm_create_id",
	abi.UcmaQuery{}:   "rdma_ucm_query rdma_ucm_destroy_id rdma_ucm_init_qp_attr rdma_ucm_migrate_id",
	abi.UcmaIDValue{}: "rdma_ucm_resolve_route rdma_ucm_listen rdma_ucm_notify",
	abi.UcmaBindIP{}:  "rdma_ucm_bind_ip", abi.UcmaBind{}: "rdma_ucm_bind", abi.UcmaResolveIP{}: "rdma_ucm_resolve_ip",
	abi.UcmaResolveAddr{}: "rdma_ucm_resolve_addr", abi.IBUserPathRec{}: "ib_user_path_rec", abi.IBPathRecData{}: "ib_path_rec_data",
	abi.UcmaQueryRouteResp{}: "rdma_ucm_query_route_resp+", abi.UcmaQueryAddrResp{}: "rdma_ucm_query_addr_resp+",
	abi.UcmaConnParam{}: "rdma_ucm_conn_param", abi.UcmaUDParam{}: "rdma_ucm_ud_param", abi.UcmaConnect{}: "rdma_ucm_connect+",
	abi.UcmaAccept{}: "rdma_ucm_accept+", abi.UcmaReject{}: "rdma_ucm_reject", abi.UcmaJoinIPMcast{}: "rdma_ucm_join_ip_mcast",
	abi.UcmaJoinMcast{}: "rdma_ucm_join_mcast", abi.UcmaSetOption{}: "rdma_ucm_set_option",
	abi.UcmaEventResp{}: "rdma_ucm_event_resp+", abi.UcmaQPAttr{}: "ib_uverbs_qp_attr",

	abi.UverbsOpenXRCD{}: "ib_uverbs_open_xrcd", abi.UverbsOpenQP{}: "ib_uverbs_open_qp",

	abi.UverbsIoctlHdr{}: "ib_uverbs_ioctl_hdr", abi.UverbsAttr{}: "ib_uverbs_attr", abi.UverbsCmdHdr{}: "ib_uverbs_cmd_hdr",
	abi.UverbsAsyncEventDesc{}: "ib_uverbs_async_event_desc", abi.UverbsGetContextResp{}: "ib_uverbs_get_context_resp",
	abi.UverbsResponse{}: "ib_uverbs_get_context ib_uverbs_query_device ib_uverbs_alloc_pd ib_uverbs_create_comp_channel",
	abi.UverbsHandle{}: "ib_uverbs_alloc_pd_resp ib_uverbs_dealloc_pd ib_uverbs_dereg_mr ib_uverbs_dealloc_mw+ " +
		"ib_uverbs_create_ah_resp ib_uverbs_destroy_ah ib_uverbs_create_comp_channel_resp ib_uverbs_open_xrcd_resp ib_uverbs_close_xrcd",
	abi.UverbsObject{}:          "ib_uverbs_resize_cq ib_uverbs_destroy_cq ib_uverbs_query_qp ib_uverbs_destroy_qp ib_uverbs_query_srq ib_uverbs_destroy_srq",
	abi.UverbsQueryDeviceResp{}: "ib_uverbs_query_device_resp", abi.UverbsExQueryDevice{}: "ib_uverbs_ex_query_device",
	abi.UverbsExQueryDeviceResp{}: "ib_uverbs_ex_query_device_resp", abi.UverbsQueryPort{}: "ib_uverbs_query_port",
	abi.UverbsQueryPortResp{}: "ib_uverbs_query_port_resp", abi.UverbsQueryPortRespEx{}: "ib_uverbs_query_port_resp_ex",
	abi.UverbsRegMR{}: "ib_uverbs_reg_mr", abi.UverbsRegMRResp{}: "ib_uverbs_reg_mr_resp", abi.UverbsAllocMW{}: "ib_uverbs_alloc_mw",
	abi.UverbsAllocMWResp{}: "ib_uverbs_alloc_mw_resp", abi.UverbsCreateCQ{}: "ib_uverbs_create_cq",
	abi.UverbsExCreateCQ{}: "ib_uverbs_ex_create_cq", abi.UverbsCreateCQResp{}: "ib_uverbs_create_cq_resp",
	abi.UverbsExCreateCQResp{}: "ib_uverbs_ex_create_cq_resp", abi.UverbsResizeCQResp{}: "ib_uverbs_resize_cq_resp",
	abi.UverbsReqNotifyCQ{}: "ib_uverbs_req_notify_cq", abi.UverbsDestroyCQResp{}: "ib_uverbs_destroy_cq_resp",
	abi.UverbsDestroyResp{}: "ib_uverbs_destroy_qp_resp ib_uverbs_destroy_srq_resp", abi.UverbsWC{}: "ib_uverbs_wc",
	abi.UverbsCreateAH{}: "ib_uverbs_create_ah", abi.UverbsCreateQP{}: "ib_uverbs_create_qp", abi.UverbsExCreateQP{}: "ib_uverbs_ex_create_qp",
	abi.UverbsCreateQPResp{}: "ib_uverbs_create_qp_resp", abi.UverbsExCreateQPResp{}: "ib_uverbs_ex_create_qp_resp",
	abi.UverbsModifyQP{}: "ib_uverbs_modify_qp", abi.UverbsQueryQPResp{}: "ib_uverbs_query_qp_resp",
	abi.UverbsMcast{}: "ib_uverbs_attach_mcast ib_uverbs_detach_mcast", abi.UverbsCreateSRQ{}: "ib_uverbs_create_srq",
	abi.UverbsCreateXSRQ{}: "ib_uverbs_create_xsrq", abi.UverbsCreateSRQResp{}: "ib_uverbs_create_srq_resp",
	abi.UverbsModifySRQ{}: "ib_uverbs_modify_srq", abi.UverbsQuerySRQResp{}: "ib_uverbs_query_srq_resp",
}

// renamed matches "ours theirs" for each field whose name is not C's, in lower case.
var renamed = regexp.MustCompile(`^(handle (\w+handle|fd)|(src|dst) (src|dst)addr|drain (ensqdasyncnotify|sqdraining)|compmask reserved|` +
	`arg (reserved|attrmask|cqe)|option (reserved|qpstate|fd)|value (backlog|event|timeoutms)|` +
	`mask qpattrmask|state qpstate|curstate curqpstate|accessflags qpaccessflags)$`)

// exempt are the fields that lie in C's padding in Linux 6.1, or cover only the start of a union.
var exempt = []string{"ib_uverbs_modify_qp.SQSigAll", "ib_uverbs_query_port_resp_ex.ActiveSpeedEx", "rxe_send_wqe.WR"}

// A member is a field of a C struct, at any depth.
type member struct {
	name         string
	offset, size int64
}

func members(t dwarf.Type, at int64) (all []member) {
	s, ok := t.(*dwarf.StructType)
	if !ok {
		return nil
	}
	for _, f := range s.Field {
		all = append(all, member{strings.ReplaceAll(f.Name, "_", ""), at + f.ByteOffset, f.Type.Size()})
		all = append(all, members(f.Type, at+f.ByteOffset)...)
	}
	return all
}

// checkFields requires a member at the place of each field, with its size and its name.
func checkFields(t *testing.T, what string, ours reflect.Type, at int64, theirs []member) {
	for i := range ours.NumField() {
		f := ours.Field(i)
		name, offset := strings.ToLower(f.Name), at+int64(f.Offset)
		if f.Type.Kind() == reflect.Struct {
			checkFields(t, what, f.Type, offset, theirs)
		} else if name != "_" && !slices.Contains(exempt, what+"."+f.Name) && !slices.ContainsFunc(theirs, func(m member) bool {
			return m.offset == offset && m.size == int64(f.Type.Size()) && (m.name == name || renamed.MatchString(name+" "+m.name))
		}) {
			t.Errorf("%s has no %s of %d bytes at %d", what, f.Name, f.Type.Size(), offset)
		}
	}
}

func TestLayoutsAreThoseOfTheHeaders(t *testing.T) {
	t.Parallel()
	structs := declared(t, kernelHeaders, nil).structs
	for value, names := range layouts {
		for name := range strings.FieldsSeq(names) {
			name, longer := strings.CutSuffix(name, "+")
			path := strings.Split(name, ".")
			theirs, ours := structs[path[0]], reflect.TypeOf(value)
			if theirs == nil {
				t.Fatalf("the headers have no struct %s", name)
			}
			for _, step := range path[1:] {
				i := slices.IndexFunc(theirs.Field, func(f *dwarf.StructField) bool { return f.Name == step })
				theirs = theirs.Field[i].Type.(*dwarf.StructType)
			}
			if size := int64(ours.Size()); size > theirs.Size() || size < theirs.Size() && !longer {
				t.Errorf("%v has %d bytes, and %s has %d", ours, size, name, theirs.Size())
			}
			checkFields(t, name, ours, 0, members(theirs, 0))
		}
	}
}
