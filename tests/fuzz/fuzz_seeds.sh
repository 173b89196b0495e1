#!/bin/bash
# fuzz_seeds.sh FOLDER writes sound inputs for each reader of fuzz_readers.c, into FOLDER/READER.
# The readers mend checksums, so "CRC." will do for one.
set -euo pipefail
export LC_ALL=C
source=$(realpath "$(dirname "$0")/../..")
mkdir -p "$1"
seeds=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
for archive in "$source"/tests/fixtures/*.tar.gz; do
    tar -xomf "$archive"
done

# seed READER PART... A part is a text with the escapes of printf's %b, or @FILE.
count=0
seed() {
    local folder=$seeds/$1 between=
    shift
    mkdir -p "$folder"
    for part; do
        printf %s "$between"
        if [[ $part == @* ]]; then cat "${part#@}"; else printf %b "$part"; fi
        between=$'\n~~\n'
    done >"$folder/$((++count))"
}

# cut_out FILE START [BYTES]
cut_out() {
    dd if="$1" iflag=skip_bytes,count_bytes skip="$2" ${3:+count="$3"} status=none
}

# As escapes: NUMBER in so many BYTES, little-endian; and a text TIMES over.
number() {
    for ((i = 0; i < $2; i++)); do printf '\\x%02x' $(($1 >> 8 * i & 255)); done
}
times_over() {
    for ((i = 0; i < $2; i++)); do printf %s "$1"; done
}

# Lines and commands

seed lines "@$source/examples/demo/worktodo.txt"
seed lines 'PRP=0123456789ABCDEF0123456789ABCDEF,1,2,11,-1,77,2,3,1,"23"\r\nTest=N/A,127,70,1\r\n'
seed lines 'B1=1000,B2=1e4;Pfactor=1,2,2239,-1,60,2\nPminus1=1,2,2239,-1,100,1000,60,200\n'
seed lines 'Cert=1,2,127,-1,10\nDoubleCheck=127\n[Worker #1]\nGFN=8,278\n'
seed lines '\xff\xfeP\0R\0P\0=\0\x37\0\n\0'
seed lines '1.5GiB\ncorrupt:5,write:always\n16.8.16x2w2:1:15.16.8:chained\n8.8x4:1:4.4:split:3q\n'

while read -r words; do
    seed commands "quern $words" '' '1\n2.5\n# 3\n4-9'
done <<'END'
prp 11 --factors 23 --residue-type 5 --proof-power 1 --user me --computer it --fft 8M --iters 5
ll 127 --fft 16.8.16x2w2:1:15.16.8:chained --vram 1.5G --slice 0.1 --checkpoint-every 5 --json
pm1 2239 --b1 1K --b2 3e4 --factored 60 --tests-saved 2 --stall-timeout=9 --gentle
gfn -n 8 -b 278 --proof --stem a --iters 9 --fft 2p
verify list
pairs list list --bins log:0.01:10:20 --bin-units arcmin --units rad --jackknife 4 -o w --plot p
pairs list --bins 1,2,5 --mode smu --mu-bins 5 --box 100,50,50 --pair-kernel 256x4:2:local:fp64
pairs list list --bins list --mode rppi --pi-max 40 --pi-bins 4 --omega-m 0.3 --distance-scale 1
pairs list list --convention galaxyz --recheck all --columns 1,2 --save-rr a --load-rr b
pairs list list --bins lin:0:1:3 --data2 list --random2 list --weights a*b --patch-column 3
dedisperse a.fil --dm 0:100:0.5 --mask 0-9,512 --ignore 1400-1420 --zero-dm --clip 6 -o a.dat
bursts a.dat b.fil --dm 0:2000 --dm-tolerance 1.2 --widths 1,2,8 --snr 7 --mask auto --mask list
ffa a --range 0.1:1:16:20 --range 1:30 --zap 50,0.9-1.1 --duty 0.1 --median 2 --bursts --ffa-every 2
ffa a --pmin 0.5 --pmax 30 --bmin 100 --bmax 120
fourier a --zmax 50 --harmonics 8 --freq 1:900 --sigma 3 --frame auto --site GBT --ra 1rad --dec 1deg --fold 3
fold a --candidates b --top 3 --plots c --pfd
fold a --period 0.16 --pdot 1e-9 --dm 112.38 --bins 64
gamma a --ra 00:30:27.4 --dec +04:51:40 --radius 1arcmin --freq 100:400 --f1dot -1e-14:0 --epoch 56000
gamma a --freq 5:6 --pb 0.1:0.2 --a1 0:1 --tasc 56000:56001 --window 1e4 --mismatch 0.1 --candidates 3
gamma a --par b --skip-keys A,B --weights W --min-weight 0.1 --ft2 c --ephem d -o e.fits
waves a --ra 23h23m27.9s --dec 58.81deg --ref-time 1e9 --freq 148:149:1e-6 --sqrt-sn 1e-23,2e-23
waves a --ra 6.1rad --dec -0:1:2 --ref-time 0 --freq 1 --f2dot 0:1e-20 --segment 9 --method demod
mock 100 --region 120:180,0:45 --seed 2 --distance 1:2 -o a
mock 100 --box 1,2,3
combine list list --bins 1,2 --pi-max 3 --cross-patch mean --samples a --save-counts b
bench gfn 12,1534 --seconds 2
bench prp 127 --fft 1K
bench pairs small --pair-kernel 1x8:1:global:fp64
bench gamma small
bench waves small
bench ffa small
bench bursts small
help status
cap --vram 1G -- sh -c true
add --app a --gpus 0.5 --cpus 1 --vram 1G -- quern prp 127 --iters 5
add --exec --ram 1G --stall-timeout 5 -- sh -c true
add mock 5 -o a
genefer -p -n 12 -b1534 -f stem -d 0 -boinc --nthreads 2 --fft 3p
genefer -q 1536^4096+1 -x avx
genefer -h -n 5
gpuowl -h
END
seed commands 'gpuowl -prp 127 -maxAlloc 4000 -iters 9 -fft 8M --json' \
    '-user "a b" -cpu it # c\n!8M -use X\n-proof 3 -log 5 -yield\n--vram 1G\n'
seed commands 'prpll -pool . -d 1' '-B1 1000 -rB2 20 -workers 2 -dir a'
seed commands 'quern gpuowl -dir . -verify list'

# Prime tests

residue=$(times_over '\x01' 16)
seed gimps @queue/proof/521-1.proof
seed gimps 'PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=1\nBASE=3\nNUMBER=M11/23\nwxyz'
seed gimps "OWL PRP 13 N=1*2^127-1 k=5 block=4 res64=0123456789abcdef err=0 time=1.5\nCRC.$residue"
seed gimps "OWL LL 13 N=1*2^127-1 k=5 time=1\nCRC.$residue"
seed gimps "OWL PRP 12 127 5 4 0123456789abcdef 0 3971697493\n$(number 0 16)"
seed gimps "OWL LL 1 E=127 k=5 CRC=3971697493\n$(number 0 16)"
seed gimps "OWL PRP 10 127 5 4 0123456789abcdef 0\n$residue"
seed gimps "OWL LL 1 127 5 0 1f\n$residue"
seed gimps "CRC.$residue"

residue=$(number 32 4)$(number 30 4)$(times_over '\x07\0\0\0' 32)
seed genefer "$(number 1 4)$(number 2 4)$residue$residue${residue}CRC."
seed genefer "$(number 1 4)$(number 9 4)$residue\0\0\0\x02\x01\x01CRC."
seed genefer 'n,b\n8,278\n1534^4096+1\n# c\n30^{2^5} + 1\n' \
    '278^{2^8} + 1 is a probable prime, res64 = 1, pkey = 2\n30^{2^5} + 1 is checked, ckey = 1\n'
seed genefer "ABC \$a^4096+1 // sieve\n1534\n1,536\n" '1534^{2^12} + 1 is composite, res64 = 1\n'
seed genefer "ABCD \$a^\$b+1 [30 32]\n2\n-2 32\n1000:P:1:1534:257\n1 4096\n"
seed genefer 'b;note;n\n1534;;4096\n'
seed genefer "\xFF\xFF\xFF\xFF$(number 0 16)$(number 6 4)$(number 0 512)CRC."
seed genefer '1534\r\n#N/A\r\n' '' 12

# Stored files

seed sealed @prp.prp/checkpoints/prp-4423.ckpt
seed sealed @counts/rr.saved
arrays=$(printf '{"name":"%s","type":"<%s","shape":[%s]},' edges f8 2 sight_edges f8 2 variances f8 1,1 \
    least_variance f8 1 dd_pairs u8 1,1 dd_weights f8 1,1,1 dd_norms f8 1,1)
seed sealed 'quern counts 1\n{"mode":"smu","bins":1,"sight_bins":1,"patches":0,"weighted":true,"means":false,'\
'"both_orders":false,"centres":false,"patches_apart":false,"cross_patch":"match","settings":{},"catalogues":{},'\
'"kinds":{"dd":{"analytic":false,"auto":true,"below":0,"above":0}},'\
"\"arrays\":[${arrays%,}]}\n$(times_over "$(number 0 8)$(number $((1023 << 52)) 8)" 4)$(number 1 8)CRC."
seed sealed 'quern residue 1\n{}\n12345678CRC.'
seed sealed "quern cache entry 1\n{\"name\": \"$(printf key | sha256sum | cut -c-32).kind\"}\nabCRC."

# Of these three the input and state are too large, and their starts serve.
for file in *.*/checkpoints/*.ckpt; do
    header=$(sed -n 2p "$file")
    [[ $header =~ \"phase\":\ \"([^\"]*)\",\ \"done\":\ ([0-9]+).*\"input_bytes\":\ ([0-9]+) ]]
    phase=${BASH_REMATCH[1]} units=${BASH_REMATCH[2]} bytes=${BASH_REMATCH[3]}
    start=$(head -n 2 "$file" | wc -c)
    cut_out "$file" "$start" "$bytes" >input
    cut_out "$file" $((start + bytes)) | head -c -4 >state
    case ${file%%/*} in
    waves.scan) { printf %b "$(number 0 8)$(number 3 8)" && cut_out state 16 72; } >less ;;
    waves.refine) truncate -s 72 input && cut_out state 0 192 >less ;;
    fold.fold) cut_out state 0 5128 >less ;;
    *) cp state less ;;
    esac
    seed states "${file%%.*}" "$phase" @input @less "$units"
    seed resumes "${file%%.*}" "$phase" @input '' 0
    cp less "${file%%/*}.state"
    cp input "${file%%/*}.input"
done
# Those were saved within a phase. These are at the end of one.
stamp=$(number 1024 4)
seed states prp proof @prp.proof.input "$(number 1 4)$(times_over a 553)"
seed states gfn proof '' @gfn.keys.input
seed states gfn keys @gfn.keys.input @gfn.keys.input
seed states gfn verify @gfn.verify.input "$stamp$(times_over '\x07\0\0\0' 256)"
seed states gfn-prime prime 'quern Fermat parcel 1\n{"base": 3, "done": 1, "lines": "a"}\nCRC.' \
    'quern Fermat parcel 1\n{"findings": 2, "stamp": 1024}\nCRC.'
# All pairs of 3000 and 5000 points, in the first of each term's four slots.
seed states pairs count '' "$(for pairs in 4498500 15000000 12497500; do
    number "$pairs" 8 && times_over '\0' 24
done)"
# With the residues of another phase.
for phase in test proof keys verify; do
    for other in gfn.keys.input gfn.verify.input; do
        seed states gfn "$phase" "@$other" "@$other" 0
    done
done

# These have a file beside them.
head -c 256 /dev/zero >series
gzip <series >series.gz
cut_out series.gz $(($(wc -c <series.gz) - 8)) 4 >sum
seed states short dedisperse '' @sum 0 side.series @series
residue=$(times_over a 553)
seed states cert cert '' "$stamp$residue$residue" 9 M4423.cert "$residue"
seed resumes cert cert '' '' 0 side.start "$residue"
seed resumes short dedisperse
seed resumes prp-half prp '' @prp.prp.state 4422
seed resumes ll ll '' @ll.ll.state 4420
seed resumes prp proof @prp.proof.input '' 0 side.proof-2212 @prp.proof/checkpoints/prp-4423.side.proof-2212
residue=$(times_over '\0' 555)
seed resumes prp proof @prp.proof.input '' 0 4423/proof/2212 "CRC.\x01$residue"
seed resumes prp prp '' '' 0 4423/4423-unverified.prp \
    "OWL PRP 13 N=1*2^4423-1 k=5 block=4 res64=0000000000000003 err=1 time=1\nCRC.\x01$residue"
seed resumes ll ll '' '' 0 ll-4423/4423-9.ll "OWL LL 13 N=1*2^4423-1 k=9 time=1\nCRC.\x0e$residue"
point=@gfn.proof/checkpoints/gfn-8-278-proof.side.point-64
seed resumes gfn proof @gfn.proof.input '' 0 side.point-64 "$point"
seed resumes gfn test 'quern Fermat parcel 1\n{"from_point": 64}\nCRC.' '' 0 side.point-64 "$point"
seed resumes gfn-prime prime 'quern Fermat parcel 1\n{"base": 3}\nCRC.' @gfn.test.state 2077
digits=$(times_over '\x07\0\0\0' 256)
residue=$(number 256 4)$(number 278 4)$digits
proof="$(number 1 4)$(number 2 4)$residue$residue${residue}CRC."
cert="$(number 1 4)$(number 9 4)$residue\0\0\0\x02\x01\x01CRC."
parcel='quern Fermat parcel 1\n{"shifted": 2, "raised": 16, "added": 4}\n'$digits$digits
seed states make-cert keys '' "$parcel${digits}CRC." 0 g8_278.proof "$proof"
seed states run-cert keys '' "${parcel}CRC." 0 g8_278.cert "$cert"
seed states run-cert verify "${parcel}CRC." "$stamp$digits" 8 g8_278.cert "$cert"
cp "$seeds"/states/* "$seeds/resumes"
cp -r "$seeds/resumes" "$seeds/prime-resumes"
mv "$seeds/resumes" "$seeds/search-resumes"

seed journals @journal/checkpoints/prp-4423.done
entry='"job": "prp-4423", "result": "{\\"a\\": 1}", "result_copies": 0, "summary": "s", "usage": {}'
seed journals "quern journal 1\n{$entry, \"appended\": false, \"record\": \"r\", \"work_file\": 0,\
 \"work_line\": \"PRP=1,2,4423,-1\", \"job_lines\": 1, \"line_goes_on\": true, \"token\": \"t\"}\nCRC." \
    'PRP=1,2,4423,-1\r\nPRP=127\r\n' 'q\nr'
seed journals "quern journal 1\n{$entry, \"appended\": true, \"job_lines\": 0, \"products\": true}\nCRC."

seed journals "quern journal 1\n{${entry/1\}/}, \"appended\": true, \"job_lines\": 0}\nCRC." # No JSON.

message() {
    printf 'quern message 1\\n{%s}\\nbodyCRC.' "$1"
}
answer=$(message '"device": "d", "seconds": 0.5, "rollbacks": 0, "failed_checks": 1, "peak_vram": 9')
order=$(message '"job": "idle", "inputs": {}, "phase": "idle", "first": 1, "end": 3')
seed messages "$order" "$order" "$(message '')"
seed messages "$answer" "$(message '"waiting": true')" "$answer" "$answer"
seed messages "$(message '"error": "no", "code": 7')"

# The queue and the cards

sed '2s/"trouble": null/"trouble": "full"/; 3,$d' queue/checkpoints/*.board >board
printf '[[3, 5, "no room", true]]CRC.' >>board
seed status @queue/queue.db
seed status '1|a|command|prp|prp 521||.||-1|-1|0|9|521|prp-521|9|9|done||0|prime|0|0|0.2|{"a": 1}|0|0|0
2|964ba7faf71a8887|line|prp|PRP=127||||1|1|0|9|521|prp-127|9|9|running|run|0||1|1|0.2||0|0|0
3|c|program|sh|sh -c true|sh|.|gpu|0.5|1|9|1|0||0|0|waiting||-1||0|0|0||5|1|0
4|d|line|prp|PRP=521||||1|1|0|9|521|prp-521|9|9|failed||0|bad|1|1|70||0|0|0' \
    'prp|10|id|3.1|0|1798558991|1e-3|[1, 1.5, 1.4]' @board 'PRP=127\nPRP=607\nPRP=8\n'

seed status '1|a|line|prp|PRP=127||||1|1|0|9|9||9|9|running|run|0||0|0|0||0|0|0' '' \
    'quern board 1\n{"jobs": {"a": {"state": 1}}}\nCRC.' # With a state that is no text.

jobs='1|a|command|prp|prp 521||.||-1|-1|0|9|521|prp-521|9|9|waiting||0||0|0|0||0|0|0
2|b|program|sh|sh -c true|sh|.|gpu|0.5|1|9|1|0||4096|99|waiting||-1||3|0|0||0|0|0
3|c|line|prp|PRP=127||||1|1|0|9|127|prp-127|9|9|running|run|0||1|1|0.2||0|0|0
4|d|line|prp|PRP=607||||1|1|0|9|607|prp-607|9|9|failed||0|bad|1|1|70||0|0|0'
lessons='prp|10|first|1|0|4000000000|1e-3|[1, 1.5]'

# saying KIND JOB FIELDS TEXTS, as in src/queue/channel.h. The doubles below are 0.5 and 2.
saying() {
    printf %s "$(number "$1" 8)$(number "$2" 8)$3|$4"
}
# pulse JOB STAGE DONE
pulse() {
    local half='\0\0\0\0\0\0\xe0\x3f' two='\0\0\0\0\0\0\0\x40' none
    none=$(number 0 8)
    saying 2 "$1" "$(number "$2" 8)$none$two$none$(number "$3" 8)$(number 99 8)$none$none$half\
\0\0\0\0\0\0$(number "$3" 1)\x40$half$none$none$(number 9 8)$(number 9 8)" 'prp-521\0step\0room'
}
end() {
    saying 4 "$1" "$(number "$2" 4)$(number "$3" 4)" why
}
seed supervisor "$jobs" "$lessons" --json 'PRP=127\nPRP=607\nPRP=8\n' '' "$(pulse 1 1 0)" \
    "$(saying 3 1 '\x02' text)" "$(pulse 1 2 1)" 'wait 3' "$(pulse 1 2 9)" 'wait 3' "$(end 1 0 0)" \
    "$(end 2 0 0)" "$(end 1 3 0)" "$(end 3 1 7)" "$(end 3 1 6)" "$(end 4 2 0)" 'wait 4'
seed supervisor "$jobs" '' '--stall-timeout 1 --max-tasks 3 --exclude 1:prp --cpu-percent 90' '' '' \
    "$(pulse 1 2 1)" 'wait 90' 'exit 9' 'exit 11' 'exit 256' "$(end 1 1 10)"
seed supervisor "$jobs" "$lessons" '--watch --retune --device 0000:03:00.0 --max-per-gpu 2' '' \
    '<app_config><app><name>prp</name><gpu_versions><gpu_usage>0.5</gpu_usage></gpu_versions></app></app_config>' \
    "$(end 1 1 9)" "$(end 2 4 0)" "$(end 1 1 4)" 'wait 4' "$(end 1 1 11)"

seed supervisor "$jobs" '' --json '' '' \
    "quern journal 1\n{$entry, \"appended\": true, \"job_lines\": 0}\nCRC." "$(end 1 0 0)" 'wait 2'

seed orders "$(saying 0 1 '' "a\0prp 127 --iters '5'\0--fft 1K")" "$(saying 1 1 '' '')"
seed orders "$(saying 0 1 '\x01' 'a\0PRP=127')" "$(saying 0 2 '' 'b\0gfn -n 5 -b 30 --json')"
seed orders "$(saying 0 1 "$(number 2 8)$(number 5 8)$(number 0 8)$(number 4096 8)" \
    'a\0sh -c "a b"\0-x\0sh\0first\nsecond')"

while read -r words; do
    seed settings "$jobs" '' "quern $words" 'QUERN_VRAM_BUDGET=3G\nQUERN_INJECT=write:9
QUERN_CAP_BYTES=2000000000\nNOTIFY_SOCKET=@a\nWATCHDOG_USEC=9\nWATCHDOG_PID=0\nQUERN_LEDGER_DIR=a
ROCR_VISIBLE_DEVICES=2,3\nOPENCL_LAYERS=a\nOCL_ICD_FILENAMES=a.so:libpocl.so\nOCL_ICD_VENDORS=.' \
        '30^32+1\n278^256+1\n'
done <<'END'
run --exclude 0:prp --exclude 04:00.0 --ram 1G --cpus 2 --fft 8M --proof-power 3
cap --device all 1G -- sh -c true
stress --minutes 0.5 --device second --vram 1G
bench prp 127 --seconds 0 --profile
bench gfn 12,1534 --fft 2p --device cpu
bench pairs small
top --all
devices --device gpu --json
log 1 --json
log 1
cancel 1 3
retry 4
doctor --timeout 5 --device 0 --save a
gfn --list list --at-once 2
END

# The sizes of memory, of a buffer, of local memory and of a group; units, clock, and whether it is the host's.
limits=("$(number $((8 << 30)) 8)" "$(number $((2 << 30)) 8)" "$(number 49152 8)" "$(number 1024 8)" '\x28' '\xff' '\0')
amd=(gfx1031 3602.0 'cl_khr_fp64 cl_amd_device_attribute_query' '\x04' '\x02\x10' "${limits[@]}"
    '' '' "$(times_over '\x01' 24)" 'Radeon RX 6700 XT' '' '' '' '')
nvidia=('NVIDIA H100' 580.1 'cl_nv_device_attribute_query cl_khr_device_uuid' '\x04' '\xde\x10' "${limits[@]}"
    0123456789abcdef '' '' '' '\x09' '\x03' '\0' '\0')
cpu=(' host ' 3.1 'cl_khr_fp64 cl_khr_pci_bus_info' '\x02' '\x01' "${limits[@]}" '' '' '' '' '' '' '' '')
for command in {0..8}; do
    seed drivers "$command" '' platform "${amd[@]}" "${nvidia[@]}"
    seed drivers "$command" 03:00.0 platform "${cpu[@]}" "${nvidia[@]}"
    seed drivers "$command" platform/host/1 platform "${cpu[@]}" "${cpu[@]}"
    for limit in {5..10}; do # As if the driver did not know it.
        seed drivers "$command" '' platform "${amd[@]:0:limit}" '\0' "${amd[@]:limit+1}"
    done
done

stat=$(times_over ' 7' 22)
seed machine "2 (a) b) S 1$stat" "3 (c) T 2$stat" 'A=b\0QUERN_JOB_MARK=token-0\0' \
    '7f00-7f01 r-xp /lib/libOpenCL.so.1\n' 'name\n' \
    'drm-pdev:\t0000:03:00.0\ndrm-client-id:\t4\ndrm-memory-vram:\t9000 MiB\n' \
    '0.1 0.2 0.3 2/99 7\n' 'a 1\noom_kill 3\n' '0::/a/b\n3:pids:/c\n' '1000000\n' '9\n' \
    'Model: a\nDevice Minor: \t 1\n' '0x10de\n' '0x030000\n' '4000000000\n' '1000\n' '50\n' '9000000\n'

# claim TICKET LEAST USEFUL GRANTED
claim() {
    printf %s "$(number "$1" 8)$(number 0 8)$(number "$2" 8)$(number "$3" 8)$(number "$4" 8)"
    printf %s "$(number 0 8)$(number 900 8)name$(times_over '\0' 36)$(number $((1 << 62)) 8)"
    times_over '\0' 24
}
seed cards "$(claim 1 100 900 800)$(claim 2 300 400 0)$(claim 3 700 700 0)"
seed cards '' 'drm-pdev:\t0000:03:00.0\ndrm-client-id:\t4\ndrm-memory-vram:\t12 KiB\n' \
    'drm-pdev:\t0000:03:00.0\ndrm-client-id:\t5\ndrm-total-local0:\t3 MiB\n' \
    'location_id 768\ndomain 0\n' '7\n' '4096\n'

# Tables

# The length of a seed chooses how it is read, so each comes in several.
for filler in '' '#' '##' '###'; do
    seed tables "Title\n2\n\"RA\";Dec (deg);w\n1,5;2;3\n# 4\n5;-6e1;7\n$filler"
    seed tables "x,y,z,w\r\n1,2,3,1\r\n4,5,6,1\r\n$filler"
    seed tables "ra dec z\n01:02:03.4 -05:06:07 0.5\n$filler"
done
seed tables '0.5\n1\n2.5\n'
seed tables '\xff\xfe1\0 \0\x32\0\n\0'
printf 'ra,dec\n1,2\n' | gzip >small.gz
{ printf '1 2\n#%70000s\n' ''; } | gzip >large.gz
seed tables @small.gz
seed tables @large.gz

# shellcheck disable=SC2016 # The dollar is the expression's own.
seed expressions '0.4 <= Z < 0.6 and not (FLAGS & 0x4) == 0 || ~isnan($3)'
# shellcheck disable=SC2016
seed expressions '-"a b" * min(pos[2], 1e4) ** 2 / (1 + abs(w) % 3) - `c`'
for order in True False; do
    seed npy "{'descr': '>f2', 'fortran_order': $order, 'shape': (2, 3), }\n@@AABB@@AABB"
done
fields="[('pos', '|u1', (3,)), ('w', '<i2'), ('', '|V1'), ('b', '<i8')]"
seed npy "{'descr': $fields, 'fortran_order': False, 'shape': (1,), }\n\1\2\3ww.12345678"

# table NAME BYTES ROWS COLUMN:FORM...
table() {
    printf '%-8s= %s\\n' XTENSION "'BINTABLE'" BITPIX 8 NAXIS 2 NAXIS1 "$2" NAXIS2 "$3" PCOUNT 0 \
        GCOUNT 1 TFIELDS $(($# - 3)) EXTNAME "'$1'"
    shift 3
    for ((i = 1; i <= $#; i++)); do
        printf '%-8s= %s\\n' "TTYPE$i" "'${!i%:*}'" "TFORM$i" "'${!i#*:}'"
    done
}
primary='SIMPLE  =                    T\nBITPIX  = 8\nNAXIS   = 0'
half='\x3f\0\0\0' # As a float; the others are 64, 7e6 and 1400.
events=$(table EVENTS 8 2 TIME:E W:E)"MJDREFI = 56000\nMJDREFF = 0.5\nTIMEUNIT= 's'\nTIMESYS = 'TT'"
positions=$(for start in '\0\0' '\x42\x80' '\x43\0'; do
    printf %s "$start\0\0\x43\x80\0\0\x4a\xd5\x9f\x80$half$half"
done)
seed fits @inputs/a.fits
for filler in '' ' ' '  '; do
    seed fits "$primary$filler" '' "$events\nTIMEREF = 'GEOCENTRIC'" "$(times_over "$half" 4)"
    seed fits "$primary$filler" '' "$events\nTIMEREF = 'LOCAL'" "$(times_over "$half" 4)" \
        "$(table SC_DATA 20 3 START:E STOP:E SC_POSITION:3E)" "$positions"
    seed fits "$primary$filler" '' "$(table ORBIT 20 3 TIME:E W:E X:E Y:E Z:E)TUNIT3  = 'm'\nTIMEZERO= 0" \
        "$positions" "$events\nTIMEREF = 'LOCAL'\nTIMEZERI= 1\nTIMEPIXR= 0\nTIMEDEL = 2\nDATASUM = '0'" \
        "$(times_over "$half" 4)"
    seed fits "$primary$filler" '' "$(table A 15 1 RA:E DEC:D Z:I w:B)TUNIT1  = 'rad'\nTSCAL3  = 0.1" \
        "$half$half$half\0\x01\x01"
done
seed fits "$primary" '' "$(table A 8 1 RA:F4.1 DEC:I4 | sed s/BINTABLE/TABLE/)TBCOL1  = 1\nTBCOL2  = 5" \
    ' 1.5   2'

# Radio files

seed radio "HDR_SIZE 80\nFREQ 1420\nBW -2.5\nTSAMP 0.4\nNBIT 8\nNDIM 2\nNPOL 2\n$(times_over ' ' 99)"
seed radio ' Number of bins = 9\n Width of each time series bin = 1e-3\n'
seed radio '1-5,7\n# a\n9.5 12\n'
# Each text follows its length, as 4 bytes; the doubles are 1024, -1 and 2^-10.
seed radio '\x0c\0\0\0HEADER_START\x06\0\0\0nchans\x03\0\0\0\x05\0\0\0nbits\x02\0\0\0'\
'\x04\0\0\0fch1\0\0\0\0\0\0\x90\x40\x04\0\0\0foff\0\0\0\0\0\0\xf0\xbf'\
'\x05\0\0\0tsamp\0\0\0\0\0\0\x50\x3f\x0a\0\0\0HEADER_ENDabcdefghijklmnopqrstuvwxyz'

primary+="\nOBS_MODE= 'SEARCH'\nRA      = '01:02:03.4'\nSTT_IMJD= 56000\nSTT_SMJD= 5"
keys='NCHAN   = 2\nNSBLK   = 8\nTBIN    = 0.1\nZERO_OFF= 0\nNSUBOFFS= 0\nSIGNINT = 0\n'
row="\x44\xAF\0\0\x44\xAA\0\0$(times_over "$half" 6)abcdefghijklmnop"
seed psrfits "$primary" '' \
    "$(table SUBINT 48 2 DAT_FREQ:2E DAT_WTS:2E DAT_SCL:2E DAT_OFFS:2E DATA:16B)${keys}NPOL    = 1\nNBITS   = 8" \
    "$row$row"
seed psrfits "$primary" '' \
    "$(table SUBINT 36 1 DAT_FREQ:2D A:3A B:5X DATA:16B)${keys}NPOL    = 4\nNBITS   = 2\nPOL_TYPE= 'AABB'" \
    '\x40\x90\0\0\0\0\0\0\x40\x91\0\0\0\0\0\0abcdefghijklmnopqrst'

# The template searches

seed par 'RAJ 1:02:03.4\nDECJ -5:06:07\nF0 205.5 1 1D-9\nPEPOCH 55000\nBINARY ELL1\nPB 0.1\nA1 2\nTASC 55000\n'
seed par 'PSR J1\nF0 5\nF1 -1e-15\nF2 1e-25\nPEPOCH 55000\nTZRMJD 55001\nEPHEM DE405\nDM 4\nUNITS TDB\n'
spin='ELONG 9\nELAT 1\nPMELONG 3\nPX 1\nECL DE403\nF0 5\nPEPOCH 55000\n'
seed par "${spin}GLEP_1 55001\nGLF0D_1 1e-7\nGLTD_1 9\nWAVE_OM 0.01\nWAVE1 1 2\nSIFUNC 2\nIFUNC1 55000 1\nIFUNC2 56000 2\n"
seed par "${spin}UNITS TCB\nBINARY T2\nFB0 1e-5\nFB1 1e-20\nA1 2\nT0 55000\nE 0.6\nOM 9\nOMDOT 4\nKIN 70\nKOM 9\nM2 1\n"
seed par "${spin}BINARY ELL1H\nPB 1\nA1 2\nTASC 55000\nH3 1e-6\nH4 1e-7\nORBWAVE_OM 1e-8\nORBWAVE_EPOCH 55000\nORBWAVEC0 1\n"
seed par "${spin}TZRMJD 55001\nTZRSITE ao\nTZRFRQ 430\nDM 4\nDMX_01 1\nDMXR1_01 1\nDMXR2_01 6e4\nNE_SW 4\nFD1 1e-5\nJUMP -f a 1\n"

# A kernel from -2^32 s to 2^32 s. The Earth and Moon rest at x = 2^27 km, and the other legs are 0.
before='\0\0\0\0\0\0\xf0\xc1' after='\0\0\0\0\0\0\xf0\x41' six='\0\0\0\0\0\0'
summaries=$(for leg in '3 0 1 2 385 393' '399 3 1 2 394 402' '10 0 1 2 394 402'; do
    printf %s "$before$after"
    for field in $leg; do number "$field" 4; done
done)
segments=$(for x in '\xa0\x41' '\0\0'; do
    printf %s "$six\0\0$after$six$x$(times_over '\0' 16)$before$six\0\x42$six\x14\x40$six\xf0\x3f"
done)
head="DAF/SPK $(times_over . 68)$(number 2 4)........LTL-IEEE$(times_over . 928)"
seed spk "$head$(times_over '\0' 22)\x08\x40$summaries$(times_over . 880)DE-0421$(times_over . 1017)$segments"

# Three SFTs of 1 s, 2^14 s apart, with the 30 bins from 50 Hz on.
sfts=$(for start in '\x40' '\x80' '\xc0'; do
    printf '%s%240s' "\0\0\0\0\0\0\0\x40\0$start\0\x40\0\0\0\0\0\0\0\0\0\0\xf0\x3f\x32\0\0\0\x1e\0\0\0CHECKSUMH1\0\0\0\0\0\0" ''
done)
seed sfts "$sfts"
seed sfts "$sfts" '% start end\n1073758208 1073780000 3\n1073780000,1073800000\n'
seed sfts @inputs/H1.sft

# BOINC

config='<app_config><app><name>a</name><max_concurrent>2</max_concurrent><gpu_versions>
<gpu_usage>0.5</gpu_usage><cpu_usage>1</cpu_usage></gpu_versions></app><app_version>
<app_name>b</app_name><plan_class>p</plan_class><ngpus>1</ngpus><avg_ncpus>2</avg_ncpus>
<cmdline>-x</cmdline></app_version><project_max_concurrent>3</project_max_concurrent></app_config>'
seed app-config '--queue a,a,a,b:p,b:cpu,c:p:gpu --cpus 4 --gpus 2 --exclude 0:a --cpu-percent 50' "$config"
seed app-config '--queue a,b --ram 8G --task-ram 5G --json' "<?xml version=\"1.0\"?><!-- c -->$config"

state='<client_state><host_info><p_ncpus>4</p_ncpus><m_nbytes>8e9</m_nbytes><os_name>Linux</os_name>
<coprocs><coproc_cuda><count>2</count></coproc_cuda></coprocs></host_info><host_venue>home</host_venue>
<project><master_url>http://p/</master_url></project><app><name>a</name></app><app_version>
<app_name>a</app_name><coproc><type>CUDA</type><count>1</count></coproc></app_version><workunit>
<name>w</name><app_name>a</app_name><rsc_memory_bound>1e9</rsc_memory_bound></workunit><result>
<name>r</name><wu_name>w</wu_name><state>2</state><received_time>1</received_time></result><result>
<name>s</name><wu_name>w</wu_name><state>2</state></result><active_task_set><active_task>
<result_name>r</result_name><active_task_state>1</active_task_state>
<working_set_size_smoothed>9</working_set_size_smoothed></active_task></active_task_set></client_state>'
seed boinc '' "$state" '' '' '' '' "$config"
seed boinc --json "$state" '<cc_config><options><ncpus>2</ncpus><ignore_cuda_dev>0</ignore_cuda_dev>
<coproc><type>X</type><count>2</count><device_nums>0 3</device_nums></coproc><exclude_gpu>
<url>p</url><device_num>1</device_num><type>NVIDIA</type><app>a</app></exclude_gpu></options></cc_config>' \
    '<global_preferences><venue name="home"><max_ncpus_pct>50</max_ncpus_pct></venue></global_preferences>' \
    '<global_preferences><ram_max_used_idle_pct>9</ram_max_used_idle_pct></global_preferences>'
seed boinc '--queue genefer20:gpu' "$state" '' '' '' "@$source/examples/boinc/app_info.xml"
seed boinc '' '' '' '' '' '' '' '<app_init_data><project_preferences><a></project_preferences>
<gpu_type>NVIDIA</gpu_type><gpu_device_num>0</gpu_device_num><wu_cpu_time>1.5</wu_cpu_time>
<checkpoint_period>60</checkpoint_period><client_pid>9</client_pid></app_init_data>' \
    '<soft_link>../a</soft_link>\n'
for order in suspend resume quit abort; do
    seed slot "\x01<$order/>" '' '' '' '\x01<heartbeat/><wss>1</wss>' '\0'
done
seed slot "\x01$(times_over a 1015)<abort/>"

# The doctor

seed units '[Service]\nLimitAS=4G:8G\nEnvironment=A=1 \\\n "HOME=/home/a" TMPDIR=/var/x\nUser=nobody
ProtectSystem=strict\nProtectHome=yes\nExecStart=/bin/quern run\nInaccessiblePaths=-/dev/dri /x
ReadWritePaths=/var\nBindPaths=/a:/b:ro\nProtectClock=yes\nTasksMax=5\nMemoryMax=10%' \
    '[Service]\nDevicePolicy=closed\nDeviceAllow=char-nvidia* rw\nEnvironment=CUDA_VISIBLE_DEVICES='
seed units 'LoadState=loaded\nLimitASSoft=1\nDynamicUser=yes\nPrivateDevices=yes\nProcSubset=pid
RestrictAddressFamilies=AF_INET\nReadOnlyPaths=/tmp\nDeviceAllow=char-rtc r\nPrivateTmp=yes\n'

listed='{"step": "library", "slow": false}\n{"passed": "it loads"}\n{"step": "devices"}
{"device": {"id": "i", "name": "n", "gpu": true, "pci": "p", "driver": "1", "chosen": true}}\n{"over": true}\n'
failed='{"step": "library", "slow": true}\n{"failed": "No such file", "call_failed": true}\n'
seed doctor 'libpocl.so.2\n' "$listed" '{"step": "kernel"}\n{"passed": "right"}\n{"over": true}\n'
seed doctor 'libnvidia-opencl.so.1' "$listed" "$failed" 'a\nb\n'
seed doctor a.so '{"device": {"chosen": true}}\n{"over": true}\n' # With no id.
seed doctor 'libamdocl64.so\n' "$failed"
seed doctor 'a.so \r\n' '' '' '' 'text\n{"ok": false, "view": {"user": "a", "b": "c"},
"findings": [{"check": "tmp", "status": "failed", "detail": "d e", "fix": "f\\ng"}]}'
