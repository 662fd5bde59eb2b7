set(NUMASTREAM_SANITIZE "" CACHE STRING "Build everything with Clang's sanitizers: address (with undefined), or thread")

set(numastream_sanitizer_flags "")
if(NUMASTREAM_SANITIZE STREQUAL address)
  set(numastream_sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_definitions(NUMASTREAM_ADDRESS_SANITIZER _GLIBCXX_ASSERTIONS)
elseif(NUMASTREAM_SANITIZE STREQUAL thread)
  set(numastream_sanitizer_flags -fsanitize=thread)
  add_compile_definitions(NUMASTREAM_THREAD_SANITIZER)
  # Some tests replace operator new, and so would the sanitizer. It still sees every allocation, through malloc.
  add_link_options(-fno-sanitize-link-c++-runtime)
elseif(NUMASTREAM_SANITIZE)
  message(FATAL_ERROR "NUMASTREAM_SANITIZE is '${NUMASTREAM_SANITIZE}', but must be address, thread or empty")
endif()

add_compile_options(${numastream_sanitizer_flags})
add_link_options(${numastream_sanitizer_flags})
