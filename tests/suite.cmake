# What ctest runs. Each case of each program is in exactly one entry. `make test` takes the entries
# with the label "quick"; `make test-long` takes all, and those with "threads" once more.

# The sanitizers of GCC 12 can crash on the thread-local storage of a library loaded late, and on
# the signal stack that LLVM gives a thread which compiles. They object to a preloaded library.
set(environment
    ASAN_OPTIONS=intercept_tls_get_addr=0:use_sigaltstack=0:verify_asan_link_order=0
    "LSAN_OPTIONS=suppressions='${CMAKE_CURRENT_SOURCE_DIR}/system/leaks.supp':print_suppressions=0"
    "PATH=${CMAKE_BINARY_DIR}:$ENV{PATH}" G_SLICE=always-malloc QUERN_TEST_DATA=${QUERN_TEST_DATA}
    POCL_CACHE_DIR=${QUERN_TEST_CACHE}/pocl QUERN_CACHE_DIR=${QUERN_TEST_CACHE}/quern)

# Each kernel names its group's size. PoCL would else compile it a second time, at its first launch.
list(APPEND environment POCL_WORK_GROUP_SPECIALIZATION=0)

# The suite is paced for PoCL, and leaves a GPU to its work; tests/gpu is for that.
set(pocl_icd /etc/OpenCL/vendors/pocl.icd)
if(EXISTS ${pocl_icd})
  file(COPY ${pocl_icd} DESTINATION vendors FOLLOW_SYMLINK_CHAIN)
  list(APPEND environment OCL_ICD_VENDORS=${CMAKE_CURRENT_BINARY_DIR}/vendors/)
endif()

# Compiles the smallest kernels once, not in several tests at the same time.
add_test(NAME warm COMMAND quern bench prp 127 --seconds 0)
set_tests_properties(warm PROPERTIES FIXTURES_SETUP warm ENVIRONMENT "${environment}")

# These mostly wait. ctest gets two places for each core and one more, and the others take two.
set(waiting limits steering exclusive_timing exclusive_timing-refused doctor cap)
# ctest fills the cores, so PoCL gets one thread, but where groups or jobs must run side by side.
set(concurrent pair_kernels stress watchdog)

# An entry has ledgers of its own, and fails if it runs no case.
function(add_entry name program labels)
  set(own QUERN_LEDGER_DIR=${CMAKE_CURRENT_BINARY_DIR}/${name}.ledgers)
  if(NOT program IN_LIST concurrent)
    list(APPEND own POCL_MAX_PTHREAD_COUNT=1)
  endif()
  add_test(NAME ${name} COMMAND test_${program} ${ARGN})
  set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED warm TIMEOUT 900 LABELS "${labels}"
                       ENVIRONMENT "${environment};${own}" FAIL_REGULAR_EXPRESSION "\n1[.][.]0\n")
  if(NOT name IN_LIST waiting)
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
  if(program MATCHES _peers$)
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIP the peers")
  endif()
  if("threads" IN_LIST labels)
    add_dependencies(threaded_tests test_${program})
  endif()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}.ledgers)
endfunction()
add_custom_target(threaded_tests DEPENDS quern test_races meddler slow_jacobi)

# add_cases(PROGRAM LABEL PATH...) gives those cases an entry, PROGRAM-LABEL. Each path is a case's
# or a group's. The program's own entry, below, has all the cases that are left.
function(add_cases program label)
  list(TRANSFORM ARGN PREPEND "-p;" OUTPUT_VARIABLE taken)
  list(TRANSFORM ARGN PREPEND "-s;" OUTPUT_VARIABLE left_out)
  add_entry(${program}-${label} ${program} ${label} ${taken})
  set(${program}_rest ${${program}_rest} ${left_out} PARENT_SCOPE)
endfunction()

# A known answer of each workload, and a rollback.
add_cases(residues quick /residues/result-line /residues/partial/9973)
add_cases(proofs quick /proofs/known/4423)
add_cases(ll quick /ll/whole)
add_cases(pm1 quick /pm1/lines)
add_cases(fermat quick /fermat/old-form)
add_cases(pairs quick /pairs/estimates)
add_cases(bursts quick /bursts/upper-sideband)
add_cases(cleaning quick /cleaning/sweep-leaves-the-file)
add_cases(ffa quick /ffa/reference)
add_cases(fourier quick /fourier/exact-powers)
add_cases(gamma quick /gamma/search)
add_cases(waves quick /waves/search)
add_cases(faults quick /faults/corrupt-once)
add_cases(witness quick /witness/one-before)
add_cases(gimps quick /gimps/worker-files)
# These two measure memory, which they cannot do under a sanitizer.
add_cases(pair_runs quick /pair-runs/memory)
add_cases(run quick /run/memory-stays-flat)

add_cases(fermat threads /fermat/list-at-once /fermat/list-failure)
add_cases(ll threads /ll/unchecked)
add_cases(proofs threads /proofs/known/127 /proofs/spoilt-residue)
add_cases(queue threads /queue/like-jobs-share-a-worker /queue/cancel)
add_cases(sweep threads /sweep/pipe)
add_cases(pair_runs threads /pair-runs/all-devices)

set(quick api app_config assignment astro base cli part_workers device loop encodings explain explain_peers fitted folder job kernels
    late_checks line_index observations options os parallel placement pm1_parts radio_files rates results ring rows shapes shares slots spk stored tables tiling timing units writes)
set(threads api parallel part_workers late_checks slots sources tables)

# Only `-m slow` has these cases, with others that take a GPU.
add_entry(faults-device-calls faults "" -m slow -p /faults/each-device-call)
add_entry(exclusive_timing-refused exclusive_timing "" -m slow -p /exclusive-timing/refused)

list(REMOVE_ITEM programs races) # scripts/test-long reads its report.
if(NOT QUERN_SANITIZE MATCHES address)
  list(REMOVE_ITEM programs leaks)
endif()
foreach(program ${programs})
  set(labels)
  foreach(label quick threads)
    if(program IN_LIST ${label})
      list(APPEND labels ${label})
    endif()
  endforeach()
  add_entry(${program} ${program} "${labels}" ${${program}_rest})
endforeach()

# ctest starts the slowest first once it knows their times. Until then, it is told.
set_tests_properties(watchdog faults-device-calls conformance fermat kernels PROPERTIES COST 1000)
set_tests_properties(recovery proofs kills gimps faults ledger limits run pm1 residues witness
                     PROPERTIES COST 100)

set_tests_properties(watchdog PROPERTIES PROCESSORS 3) # Its deadlines leave room for one neighbour.

add_test(NAME layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/test_layers.sh
                             ${CMAKE_SOURCE_DIR}/scripts/check-layers)
add_test(NAME links COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/test_links.sh
                            ${CMAKE_SOURCE_DIR}/scripts/check-links)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/system/test_install.sh ${CMAKE_BINARY_DIR})
set_tests_properties(layers links install PROPERTIES LABELS quick)
set_tests_properties(links PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(install PROPERTIES FIXTURES_REQUIRED warm ENVIRONMENT "${environment}")

# `make test` fills python-tools. Python cannot load a library that has a sanitizer.
if(NOT QUERN_SANITIZE)
  add_test(NAME python WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
           COMMAND ${CMAKE_BINARY_DIR}/python-tools/bin/python -m pytest -q python/tests)
  set(own "PATH=${CMAKE_BINARY_DIR}:${CMAKE_CURRENT_BINARY_DIR}:$ENV{PATH}" POCL_MAX_PTHREAD_COUNT=1
      QUERN_LIBRARY=${CMAKE_BINARY_DIR}/libquern.so PYTHONPATH=${CMAKE_SOURCE_DIR}/python
      QUERN_LEDGER_DIR=${CMAKE_CURRENT_BINARY_DIR}/python.ledgers PYTHONDONTWRITEBYTECODE=1)
  set_tests_properties(python PROPERTIES LABELS quick FIXTURES_REQUIRED warm TIMEOUT 900 COST 1000
                       PROCESSORS 2 ENVIRONMENT "${environment};${own}")
endif()
