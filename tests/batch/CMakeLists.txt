numastream_tests(batch_tests)
target_sources(batch_tests PRIVATE ../storage/files.cpp)
