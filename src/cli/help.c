#include "src/cli/help.h"

#include "src/command/commands.h"
#include "src/format/hdf5/hdf5.h"

#include <stdio.h>

static void print_options(option_set set)
{
    const char *heading = NULL; /* that has yet to be printed */
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_info *info = &option_table[id];
        char form[64] = "    ";
        if (option_headings[id])
            heading = option_headings[id];
        if (!(set >> id & 1))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        if (info->letter)
            snprintf(form, sizeof form, "-%c, ", info->letter);
        text_append(form, sizeof form, "--%s %s", info->name, info->value ? info->value : "");
        printf("  %-29s %s\n", form, info->summary);
    }
}

void help_print(const struct command *command)
{
    if (command != &sample_command) {
        printf("Usage: cudist %s [OPTION]... %s\n\n%s\n\nExample: cudist %s\n", command->name,
               command->operands, command->sentence, command->example);
        print_options(command->options | EVERY_COMMANDS_OPTIONS);
    } else {
        puts("Usage: cudist [COMMAND] [OPTION]... [OPERAND]...\n\n"
             "Exact arithmetic on HDF5 and netCDF arrays, on any number of MPI ranks and GPUs.\n"
             "Run it alone, or under mpirun or srun. With no command it adds two sample "
             "matrices.\n\n"
             "Commands:");
        for (const struct command *each = commands; each->name; each++)
            printf("  %-9s%-15s%s\n", each->name, each->operands, each->summary);
        print_options(~(option_set)0);
    }
    puts("\nAn array is FILE:DATASET, or FILE alone for its only numeric dataset.\n"
         "An array's FILE may be a pattern in quotes, or @LIST, for many files as one.\n"
         "Exit status: 0 done; 1 bad data, I/O or device; 2 bad usage; 3 compared and different.\n"
         "More in: man cudist");
}

void help_print_version(void)
{
    const char *cuda = gpu_runtime_version();
    printf("%s\nHDF5 %s, %s%s\n", PACKAGE_STRING, format_hdf5_version().text,
           cuda ? "CUDA " : "without CUDA", cuda ? cuda : "");
}
